//! The flags that choose what is printed, and where.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct Outputs {
    /// What to print. No format changes the exit code
    #[arg(long, value_enum, default_value = "human")]
    pub format: Format,
    /// Also write this format to a file. {run_id} is the run's ID
    #[arg(long, value_name = "FORMAT=FILE", value_parser = output)]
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

fn output(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, file) = text.split_once('=').filter(|(_, file)| !file.is_empty()).ok_or("write FORMAT=FILE")?;
    let unknown =
        |_| format!("`{format}` is none of human, json, sarif, junit, github, markdown, html and transcripts");
    Ok((Format::from_str(format, true).map_err(unknown)?, file.into()))
}
