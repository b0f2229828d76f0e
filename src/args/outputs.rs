//! The flags that choose what is printed, and where.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct Outputs {
    /// What to print. No format changes the exit code
    #[arg(long, value_enum, default_value = "human")]
    pub format: Format,
    /// Also write this format to a file. {run_id} is the run's ID
    #[arg(long, value_name = "FORMAT=FILE", value_parser = output::<Format>)]
    pub output: Vec<(Format, PathBuf)>,
    /// List every finding and its route, however many there are
    #[arg(long)]
    pub verbose: bool,
}

impl Outputs {
    pub fn wants(&self, format: Format) -> bool {
        self.format == format || self.output.iter().any(|(wanted, _)| *wanted == format)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Human,
    Json,
    Sarif,
    Junit,
    Github,
    Markdown,
    Html,
    Transcripts,
    Prometheus,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MergeFormat {
    Human,
    Json,
    Prometheus,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SurveyFormat {
    Human,
    Json,
    Html,
}

#[derive(Args)]
pub struct Listing {
    #[arg(long, value_parser = ["human", "json"], default_value = "human")]
    format: String,
}

impl Listing {
    pub fn is_json(&self) -> bool {
        self.format == "json"
    }
}

pub(super) fn output<F: ValueEnum>(text: &str) -> Result<(F, PathBuf), String> {
    let (format, file) = text.split_once('=').filter(|(_, file)| !file.is_empty()).ok_or("write FORMAT=FILE")?;
    let known = F::value_variants().iter().filter_map(F::to_possible_value);
    let names: Vec<String> = known.map(|value| value.get_name().to_owned()).collect();
    let unknown = |_| format!("`{format}` is none of {}", names.join(", "));
    Ok((F::from_str(format, true).map_err(unknown)?, file.into()))
}
