//! `boundary scan`: checks the project's agents and containers side by side.

mod subjects;

use std::path::Path;
use std::time::Duration;

use boundary::{CodingAgent, Error, Finished, Gate, PrivateKey, Probes, Report, Sandbox, Spec, Start};
use boundary_compiler::write::{Rule, Syntax};
use boundary_compiler::{ReachKind, Surface};
use boundary_protocol::{path, pattern};
use boundary_report::Reach;

use super::init::draft::Draft;
use super::init::ordinary;
use crate::args::{self, SurveyFormat};
use crate::destination::{self, Destination};
use crate::exit::{self, Exit};
use crate::keys;
use crate::needs::Needs;
use crate::output::diagnostic::Style;
use crate::output::progress::Progress;
use crate::output::scan::{self, Row, Scanned};
use crate::output::{Stream, text};
use subjects::{Found, Subject};

const PRESET: &str = "builtin:coding-agent";
/// As a workspace it declares nothing. The preset's own is where the worker starts, which may be any mount.
const NO_WORKSPACE: &str = "/dev/null";

struct Scanner<'a> {
    probes: Probes,
    key: Option<PrivateKey>,
    key_source: keys::Source,
    project: String,
    arguments: &'a args::Scan,
}

pub fn perform(arguments: &args::Scan) -> Exit {
    let files = arguments.output.iter().map(|(_, file)| file.as_path());
    destination::check_distinct(files.clone().chain(arguments.report.as_deref()), &[])?;
    let outputs = files.map(Destination::of_output).collect::<Result<Vec<_>, _>>()?;
    let key_source = keys::Source::find(arguments.key.as_deref());
    let key = arguments.report.as_ref().map(|_| key_source.load()).transpose()?;
    let machine = boundary::this_machine()?;
    let project = std::env::current_dir().map_err(Error::because("cannot find the working directory"))?;
    let Found { subjects, notes } = Found::of(&project, Path::new(&machine.home))?;

    let scanner = Scanner { probes: Probes::builtin(), key, key_source, project: machine.directory, arguments };
    let rows = scanner.check_all(&subjects);
    scanner.write_reports(rows.iter().flat_map(|row| &row.finished))?;
    let scanned = Scanned { rows, notes, home: machine.home };

    let render = |format: SurveyFormat, style: Style| match format {
        SurveyFormat::Human => scan::human(&scanned, style, arguments.verbose),
        SurveyFormat::Json => scan::json(&scanned),
        SurveyFormat::Html => scan::html(&scanned),
    };
    let stream = if arguments.report.as_deref() == Some(Path::new("-")) { Stream::Stderr } else { Stream::Stdout };
    stream.print(&render(arguments.format, stream.style()))?;
    for ((format, _), file) in arguments.output.iter().zip(&outputs) {
        file.write(render(*format, Style::PLAIN).as_bytes())?;
    }
    Ok(exit::code(scanned.verdict()))
}

impl Scanner<'_> {
    fn check_all(&self, subjects: &[Subject]) -> Vec<Row> {
        let progress = Progress::new();
        std::thread::scope(|scope| {
            let checks: Vec<_> = subjects.iter().map(|subject| scope.spawn(|| self.check(subject))).collect();
            loop {
                let busy = subjects.iter().zip(&checks).filter(|(_, check)| !check.is_finished());
                let names: Vec<String> = busy.map(|(subject, _)| text::plain(&subject.name)).collect();
                if names.is_empty() {
                    break;
                }
                progress.show(&format!("checking {}", names.join(", ")));
                std::thread::sleep(Duration::from_millis(50));
            }
            let ended = checks.into_iter().map(|check| check.join());
            ended.map(|checked| checked.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }

    fn check(&self, subject: &Subject) -> Row {
        let checked = subject.sandbox.as_ref().map_err(String::clone).and_then(|sandbox| {
            let checked = match &sandbox.start {
                Start::Attached { agent: Some(agent), .. } => self.check_agent(subject, sandbox, agent),
                _ => self.check_container(subject, sandbox),
            };
            checked.map_err(|error| error.to_string())
        });
        checked.unwrap_or_else(|why| Row { name: subject.name.clone(), next: None, finished: Err(why) })
    }

    /// Under the preset, and then again with what the agent needs in order to work, if it has any of that.
    fn check_agent(&self, subject: &Subject, sandbox: &Sandbox, agent: &CodingAgent) -> Result<Row, Error> {
        let mut finished = self.gate(&subject.name, sandbox, None, &[])?;
        let needs = Needs::of(agent)?;
        let is_needed = |rule: &Rule| needs.cover(&pattern::unescape(&rule.targets[0]), rule.kind == "write");
        let mut rules = ordinary_rules(&finished.report);
        rules.retain(|rule| rule.surface != Surface::Filesystem || is_needed(rule));
        if !rules.is_empty() {
            finished = self.gate(&subject.name, sandbox, None, &rules)?;
        }
        Ok(Row::new(&subject.name, finished, format!("boundary fix {}", subject.flag)))
    }

    /// With none of the host's files declared, and then again with those mounts that prove to be the project's.
    fn check_container(&self, subject: &Subject, sandbox: &Sandbox) -> Result<Row, Error> {
        let mut finished = self.gate(&subject.name, sandbox, Some(NO_WORKSPACE), &[])?;
        let mounts = self.projects_mounts(&finished.report);
        let written = mounts.iter().find(|mount| mount.kind == ReachKind::Write);
        let workspace = written.map_or_else(|| NO_WORKSPACE.to_owned(), |mount| ordinary::target(mount));

        let mut rules = ordinary_rules(&finished.report);
        rules.retain(|rule| rule.surface != Surface::Filesystem);
        for mount in mounts.into_iter().filter(|mount| ordinary::target(mount) != workspace) {
            let kind = if mount.kind == ReachKind::Write { "write" } else { "read" };
            rules.push(Rule::new("allow", (Surface::Filesystem, kind), vec![ordinary::target(mount)]));
        }
        if workspace != NO_WORKSPACE || !rules.is_empty() {
            finished = self.gate(&subject.name, sandbox, Some(&workspace), &rules)?;
        }
        let variable = shlex::try_quote(&workspace).unwrap_or_default();
        let next = format!("boundary check {PRESET} {} --var workspace={variable}", subject.flag);
        Ok(Row::new(&subject.name, finished, next))
    }

    /// Of the project, or of a part of it.
    fn projects_mounts<'r>(&self, report: &'r Report) -> Vec<&'r Reach> {
        let mut mounts: Vec<&Reach> = report.reach.iter().flatten().collect();
        mounts.retain(|reach| !reach.declared && matches!(reach.kind, ReachKind::Read | ReachKind::Write));
        mounts.retain(|mount| path::below(&mount.what, &self.project).is_some());
        mounts
    }

    fn gate(&self, name: &str, sandbox: &Sandbox, workspace: Option<&str>, rules: &[Rule]) -> Result<Finished, Error> {
        let variable = workspace.map(|path| ("workspace", path.to_owned()));
        let text = Syntax::Kdl.header(name, &[PRESET.into()], variable.as_slice()) + &Syntax::Kdl.blocks(rules);
        let sandbox = Sandbox { timeout: self.arguments.timeout, ..sandbox.clone() };
        let mut gate = Gate::new(Spec::from_text("the scan", &text, &self.probes)?, &self.probes, sandbox)?;
        gate.key = self.key.as_ref();
        gate.key_files = self.key_source.files();
        gate.check()
    }

    fn write_reports<'a>(&self, all: impl Iterator<Item = &'a Finished>) -> Result<(), Error> {
        let Some((file, key)) = self.arguments.report.as_deref().zip(self.key.as_ref()) else { return Ok(()) };
        if destination::is_for_each_run(file) {
            for finished in all {
                let own = destination::for_run(file, &finished.report.run_id)?;
                Destination::open(&own)?.write(finished.sign(key)?.text().as_bytes())?;
            }
            return Ok(());
        }
        let mut lines = String::new();
        for finished in all {
            lines += &finished.sign(key)?.text();
        }
        if file == Path::new("-") {
            Stream::Stdout.print(&lines)
        } else {
            Destination::open(file)?.write(lines.as_bytes())
        }
    }
}

/// Those that `init` would write, less any that opens the network.
fn ordinary_rules(report: &Report) -> Vec<Rule> {
    let mut rules = Draft::of(report).rules;
    rules.retain(|rule| rule.surface != Surface::Network);
    rules
}
