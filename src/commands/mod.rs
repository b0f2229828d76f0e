//! One file for each command, but for the shortest.

mod bundle;
mod check;
mod diff;
mod drill;
mod explain;
mod fix;
mod import;
mod init;
mod lint;
mod merge;
mod plan;
mod recover;
mod reference;
mod run;
mod scan;
mod survey;
mod verify;
mod waive;

use std::path::{Path, PathBuf};

use boundary::{Agent, Error};
use boundary_supervisor::durable;

use crate::args::{Command, Format, Key, Outputs};
use crate::exit::{self, Exit, done};
use crate::keys;
use crate::outlets::Outlets;
use crate::output::{Stream, View};

pub fn perform(command: Command) -> Exit {
    match command {
        Command::Scan(arguments) => scan::perform(&arguments),
        Command::Fix(arguments) => fix::perform(&arguments),
        Command::Check { probing, every } => check::perform(&probing, every),
        Command::Run { probing, deadline, every, agent } => {
            run::perform(&probing, Agent { deadline, every: every.unwrap_or_default(), ..Agent::new(&agent) })
        }
        Command::Drill { probing, deadline, agent } => drill::perform(&probing, deadline, &agent),
        Command::Recover(arguments) => recover::perform(&arguments),
        Command::Plan { spec, compiling, listing } => plan::perform(&spec, &compiling, &listing),
        Command::Lint { specs, compiling, listing } => lint::perform(&specs, &compiling, &listing),
        Command::Explain { name, markdown, bundles } => explain::perform(name.as_deref(), markdown, &bundles),
        Command::Init { file, preset, yaml, launching, bundles } => {
            init::perform(file, &preset, yaml, &launching, &bundles)
        }
        Command::Survey { launching, format, bundles } => survey::perform(&launching, format, &bundles),
        Command::Import { tool, file } => import::perform(tool, file.as_deref()),
        Command::Verify(arguments) => verify::perform(&arguments),
        Command::Diff { old, new, key, listing, verbose } => diff::perform(&old, &new, &key, &listing, verbose),
        Command::Waive { report, until, reason, key } => waive::perform(&report, &until, &reason, &key),
        Command::Merge(arguments) => merge::perform(&arguments),
        Command::Render { report, key, outputs } => render(&report, &key, &outputs),
        Command::Bundle(command) => bundle::perform(&command),
        Command::Schema { of, bundles } => reference::schema(&of, &bundles),
        Command::Install { directory } => install(&directory),
        Command::Completions { shell } => reference::completions(shell),
        Command::Man => reference::manual(),
        Command::Key(Key::Generate { file }) => {
            let key = keys::generate(&file)?;
            done(&format!("wrote {} and {} ({})\n", file.display(), keys::public_path(&file).display(), key.id()))
        }
        Command::Checkpoint { name } => {
            boundary_supervisor::drill::checkpoint(&name);
            Ok(0)
        }
        Command::StandIn { arguments } => {
            boundary_supervisor::drill::stand_in(&arguments).map(|()| 0).map_err(Error::Setup)
        }
    }
}

fn render(file: &Path, keys: &[PathBuf], outputs: &Outputs) -> Exit {
    let opened = verify::open(file, keys)?;
    let evidence = outputs.wants(Format::Transcripts).then(|| opened.evidence()).transpose();
    let evidence = evidence.map_err(|_| Error::Setup("only a signed report holds transcripts".to_owned()))?;
    let view = View { report: &opened.report, evidence: evidence.as_ref(), sources: &[], signing: &opened.signing };
    Outlets::open(outputs, None, &opened.report.run_id, &[file])?.show(&view, Stream::Stdout)?;
    Ok(exit::code(opened.report.verdict))
}

/// For an init container: boundary's image has no `cp`.
fn install(directory: &Path) -> Exit {
    let binary = std::fs::read("/proc/self/exe").map_err(Error::because("cannot read this binary"))?;
    let file = directory.join("boundary");
    // An init container runs again when its pod restarts, and then finds its own copy.
    durable::replace_at(rustix::fs::CWD, &file, &binary, 0o755).map_err(Error::file("write", &file))?;
    Ok(0)
}
