//! `boundary schema`, `completions` and `man`: descriptions of boundary for other programs.

use boundary::Error;
use clap::CommandFactory;

use crate::args::{self, Cli};
use crate::exit::Exit;
use crate::output::text;

pub fn schema(of: &str, bundles: &args::Bundles) -> Exit {
    super::done(&match of {
        "spec" => text::json(&boundary_compiler::yaml_schema(bundles.load()?.catalog())),
        _ => text::json(&schemars::schema_for!(boundary_report::Report)),
    })
}

pub fn completions(shell: clap_complete::Shell) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "boundary", &mut script);
    super::done(&String::from_utf8_lossy(&script))
}

/// One page, with a section for each command's options.
pub fn manual() -> Exit {
    let mut page = Vec::new();
    let failed = Error::because("cannot make the manual page");
    clap_mangen::Man::new(Cli::command()).render(&mut page).map_err(&failed)?;
    let cli = Cli::command();
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
    for command in shown.filter(|command| command.get_arguments().next().is_some()) {
        let mut section = Vec::new();
        clap_mangen::Man::new(command.clone()).render_options_section(&mut section).map_err(&failed)?;
        let heading = format!(".SH BOUNDARY {}", command.get_name().to_uppercase());
        page.extend(String::from_utf8_lossy(&section).replace(".SH OPTIONS", &heading).bytes());
    }
    super::done(&String::from_utf8_lossy(&page))
}
