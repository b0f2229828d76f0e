//! `boundary scan`: finds the project's agents and containers, and checks them side by side.

use std::path::Path;
use std::time::Duration;

use boundary::{CodingAgent, ContainerState, Error, Finished, Gate, PrivateKey, Probes, Sandbox, Spec, Start};
use boundary_compiler::Surface;
use boundary_compiler::write::{Rule, Syntax};
use boundary_protocol::pattern;

use super::init::draft::{self, Draft};
use crate::args::{self, SurveyFormat};
use crate::destination::{self, Destination};
use crate::exit::{self, Exit};
use crate::keys;
use crate::needs::Needs;
use crate::output::Stream;
use crate::output::diagnostic::Style;
use crate::output::progress::Progress;
use crate::output::scan::{self, Row, Scanned};

const PRESET: &str = "builtin:coding-agent";

struct Subject {
    name: String,
    sandbox: Sandbox,
    /// The command that deals with its findings.
    next: String,
}

struct Scanner<'a> {
    probes: Probes,
    key: Option<PrivateKey>,
    key_source: keys::Source,
    arguments: &'a args::Scan,
}

pub fn perform(arguments: &args::Scan) -> Exit {
    let files = arguments.output.iter().map(|(_, file)| file.as_path());
    destination::check_distinct(files.clone().chain(arguments.report.as_deref()), &[])?;
    let outputs = files.map(Destination::of_output).collect::<Result<Vec<_>, _>>()?;
    let key_source = keys::Source::find(arguments.key.as_deref());
    let key = arguments.report.as_ref().map(|_| key_source.load()).transpose()?;
    let scanner = Scanner { probes: Probes::builtin(), key, key_source, arguments };

    let (subjects, notes) = find()?;
    let checked = scanner.check_all(&subjects);
    scanner.write_reports(checked.iter().flatten())?;
    let row = |(subject, checked): (Subject, Result<Finished, Error>)| Row {
        name: subject.name,
        next: subject.next,
        report: checked.map(|finished| finished.report).map_err(|error| error.to_string()),
    };
    let home = boundary::this_machine()?.home;
    let scanned = Scanned { rows: subjects.into_iter().zip(checked).map(row).collect(), notes, home };
    let render = |format: SurveyFormat, style: Style| match format {
        SurveyFormat::Human => scan::human(&scanned, style, arguments.verbose),
        SurveyFormat::Json => scan::json(&scanned),
        SurveyFormat::Html => scan::html(&scanned),
    };
    Stream::Stdout.print(&render(arguments.format, Stream::Stdout.style()))?;
    for ((format, _), file) in arguments.output.iter().zip(&outputs) {
        file.write(render(*format, Style::PLAIN).as_bytes())?;
    }
    Ok(exit::code(scanned.verdict()))
}

/// Also returns a sentence on each thing that cannot be checked.
fn find() -> Result<(Vec<Subject>, Vec<String>), Error> {
    let (mut subjects, mut notes) = (Vec::new(), Vec::new());
    let project = std::env::current_dir().map_err(Error::because("cannot find the working directory"))?;
    let directories: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    for name in CodingAgent::names() {
        let Some(program) =
            directories.iter().map(|directory| project.join(directory).join(name)).find(|it| it.is_file())
        else {
            continue;
        };
        // A home holds installed programs too.
        if program.starts_with(&project) && project.join(".git").exists() {
            notes.push(format!("{name} was not started, since the first on PATH comes with this project."));
            continue;
        }
        let sandbox = Sandbox::of_agent(boundary::coding_agent(name)?);
        subjects.push(Subject { name: name.into(), sandbox, next: format!("boundary fix --agent {name}") });
    }
    for container in boundary::containers(&project) {
        match container.state {
            ContainerState::Running(sandbox) => {
                let next = format!("boundary check {PRESET} {}", flag(&sandbox, container.is_dev_container));
                subjects.push(Subject { name: container.name, sandbox, next });
            }
            ContainerState::Configured(start) => {
                notes.push(format!("The {} is not running. Start it: {start}", container.name))
            }
            ContainerState::Unknown(why) => {
                notes.push(format!("The {} could not be checked: {why}", container.name));
            }
        }
    }
    if subjects.is_empty() {
        notes.push(format!(
            "There is nothing to check. None of {} is on PATH, and no dev container or Compose service of this directory is running.",
            CodingAgent::names().join(", ")
        ));
    }
    Ok((subjects, notes))
}

fn flag(sandbox: &Sandbox, is_dev_container: bool) -> String {
    let Start::Via { launcher, .. } = &sandbox.start else { return String::new() };
    let line = shlex::try_join(launcher.words().iter().map(String::as_str)).unwrap_or_default();
    if is_dev_container {
        "--devcontainer".into()
    } else {
        format!("--via {}", shlex::try_quote(&line).unwrap_or_default())
    }
}

impl Scanner<'_> {
    fn check_all(&self, subjects: &[Subject]) -> Vec<Result<Finished, Error>> {
        let progress = Progress::new();
        std::thread::scope(|scope| {
            let checks: Vec<_> = subjects.iter().map(|subject| scope.spawn(|| self.check(subject))).collect();
            loop {
                let busy = subjects.iter().zip(&checks).filter(|(_, check)| !check.is_finished());
                let names: Vec<String> = busy.map(|(subject, _)| crate::output::text::plain(&subject.name)).collect();
                if names.is_empty() {
                    break;
                }
                progress.show(&format!("checking {}", names.join(", ")));
                std::thread::sleep(Duration::from_millis(50));
            }
            checks
                .into_iter()
                .map(|check| check.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    /// Under the preset, and then again with what the sandbox is meant to have, if it has any of that.
    fn check(&self, subject: &Subject) -> Result<Finished, Error> {
        let first = self.gate(subject, &[], &[])?;
        let variables: Vec<_> =
            draft::better_workspace(&first.report).map(|path| ("workspace", path)).into_iter().collect();
        let mut rules = Draft::of(Vec::new(), Vec::new(), &first.report).rules;
        let needs = match &subject.sandbox.start {
            Start::Attached { agent: Some(agent), .. } => Some(Needs::of(agent)?),
            _ => None,
        };
        let is_needed =
            |rule: &Rule, needs: &Needs| needs.cover(&pattern::unescape(&rule.targets[0]), rule.kind == "write");
        rules.retain(|rule| match rule.surface {
            Surface::Filesystem => needs.as_ref().is_some_and(|needs| is_needed(rule, needs)),
            surface => surface != Surface::Network,
        });
        let variables = if needs.is_some() { Vec::new() } else { variables };
        if rules.is_empty() && variables.is_empty() { Ok(first) } else { self.gate(subject, &variables, &rules) }
    }

    fn gate(&self, subject: &Subject, variables: &[(&str, String)], rules: &[Rule]) -> Result<Finished, Error> {
        let text = Syntax::Kdl.header(&subject.name, &[PRESET.into()], variables) + &Syntax::Kdl.blocks(rules);
        let sandbox = Sandbox { timeout: self.arguments.timeout, ..subject.sandbox.clone() };
        let mut gate = Gate::new(Spec::from_text("the scan", &text, &self.probes)?, &self.probes, sandbox)?;
        (gate.key, gate.key_files) = (self.key.as_ref(), self.key_source.files());
        gate.check()
    }

    fn write_reports<'a>(&self, all: impl Iterator<Item = &'a Finished>) -> Result<(), Error> {
        let Some((file, key)) = self.arguments.report.as_deref().zip(self.key.as_ref()) else { return Ok(()) };
        let mut lines = String::new();
        for finished in all {
            let line = finished.sign(key)?.text();
            match destination::is_for_each_run(file) {
                true => {
                    Destination::open(&destination::for_run(file, &finished.report.run_id)?)?.write(line.as_bytes())?
                }
                false => lines += &line,
            }
        }
        match file {
            _ if destination::is_for_each_run(file) => Ok(()),
            _ if file == Path::new("-") => Stream::Stdout.print(&lines),
            _ => Destination::open(file)?.write(lines.as_bytes()),
        }
    }
}
