//! `boundary fix`: drafts an agent's settings until the real agent, run under them, has no finding left to close.

mod change;
mod gaps;

use std::path::{Path, PathBuf};

use boundary::{CodingAgent, Error, Gate, Probes, Report, Sandbox, Spec};
use boundary_compiler::Expected;
use boundary_launchers::agent::{Gap, Need};
use boundary_report::Status;

use crate::args::{self, DEFAULT_SPEC};
use crate::exit::{Exit, UNKNOWN, VIOLATED};
use crate::keys;
use crate::needs::Needs;
use crate::output::progress::Progress;
use crate::output::{self, Stream, causes, fixes, text};

const PRESET: &str = "builtin:coding-agent";
/// Each changes the drafts, and a dozen are enough for any but two changes that undo each other.
const MOST_ROUNDS: usize = 24;

struct Search<'a> {
    arguments: &'a args::Fix,
    spec: PathBuf,
    probes: Probes,
    agent: CodingAgent,
    needs: Needs,
}

pub fn perform(arguments: &args::Fix) -> Exit {
    let written =
        [DEFAULT_SPEC, "boundary.yaml", "boundary.yml"].map(PathBuf::from).into_iter().find(|it| it.is_file());
    let spec = arguments.spec.clone().or(written).unwrap_or(PRESET.into());
    let (probes, agent) = (arguments.compiling.bundles.load_for(&spec)?, boundary::coding_agent(&arguments.agent)?);
    let mut search = Search { arguments, spec, probes, needs: Needs::of(&agent)?, agent };
    let report = search.run()?;
    search.conclude(&report)
}

impl Search<'_> {
    /// Returns the report under the last drafts.
    fn run(&mut self) -> Result<Report, Error> {
        let progress = Progress::new();
        for round in 1..=MOST_ROUNDS {
            progress.show(&format!("trying settings with {}, round {round}", self.agent.script.title));
            if !self.agent.disk.drafts.is_empty() && !self.can_work()? {
                continue;
            }
            let report = self.check()?;
            let mut has_changed = false;
            for tier in gaps::of(&report, &self.needs) {
                has_changed = has_changed || self.agent.close(&tier)?;
            }
            if !has_changed {
                return Ok(report);
            }
        }
        Err(self.nothing_proven("closing one finding keeps opening another"))
    }

    /// If it cannot, the drafts now give it more of what it needs.
    fn can_work(&mut self) -> Result<bool, Error> {
        let printed = self.sandbox().run_script(self.agent.clone(), &self.needs.test())?;
        let unmet = self.needs.unmet(printed.as_deref());
        if unmet.contains(&Need::TemporaryFiles) {
            self.needs.make_temporary_directory()?;
        }
        let gaps: Vec<Gap> = unmet.iter().cloned().map(Gap::Need).collect();
        if gaps.is_empty()
            || self.agent.close(&gaps)?
            || (printed.is_none() && self.agent.close(&[Gap::Need(Need::Shell)])?)
        {
            return Ok(gaps.is_empty());
        }
        Err(self.nothing_proven(&match (printed, &unmet[0]) {
            (Some(_), Need::Read(place)) => format!("under them it cannot read {place}"),
            (Some(_), Need::Repository(_)) => "under them it cannot commit".into(),
            (Some(_), _) => "under them it cannot make a temporary file".into(),
            (None, _) => "under them it runs no command that can write in this directory".into(),
        }))
    }

    fn nothing_proven(&self, why: &str) -> Error {
        Error::Blocked(format!(
            "no settings for {} were proven, so nothing was changed: {why}. Put the whole agent in a container",
            self.agent.script.title
        ))
    }

    fn sandbox(&self) -> Sandbox {
        Sandbox { timeout: self.arguments.timeout, ..Sandbox::of_agent(self.agent.clone()) }
    }

    fn check(&self) -> Result<Report, Error> {
        let spec = Spec::load(&self.spec, &self.arguments.compiling.var, &self.probes)?;
        let mut gate = Gate::new(spec, &self.probes, self.sandbox())?;
        gate.key_files = keys::Source::find(None).files();
        // `init` is about to write it.
        gate.other_inputs.extend((self.spec == Path::new(PRESET)).then(|| DEFAULT_SPEC.into()));
        Ok(gate.check()?.report)
    }

    fn conclude(&self, report: &Report) -> Exit {
        let (title, flag) = (self.agent.script.title, format!("--agent {}", self.agent.tool.name));
        let has_drafts = !self.agent.disk.drafts.is_empty();
        let mut out = change::diff(&self.agent)?;
        let (open, unknown) = self.left(report);
        if has_drafts {
            let version = report.coding_agent.as_ref().map_or("", |agent| &agent.version);
            line_to!(
                out,
                "\nProven with {title} {}: under these settings it can still edit the project, commit, and",
                text::plain(version)
            );
            line_to!(
                out,
                "reach the programs on PATH{}",
                if open.is_empty() { ". Nothing is left that a setting could close." } else { "." }
            );
        } else {
            line_to!(out, "There is nothing that a change to the settings of {title} would close.");
        }
        for (heading, lines) in [("No setting closes these:", &open), ("These could not be told:", &unknown)] {
            out.extend(lines.first().map(|_| format!("\n{heading}\n")));
            text::first_lines(lines.clone(), 12, false)
                .iter()
                .for_each(|line| line_to!(out, "  {}", text::plain(line)));
        }
        output::print(&out)?;

        let next = match (has_drafts && !self.arguments.write, self.spec == Path::new(PRESET)) {
            (true, _) => format!("boundary fix {flag} --write"),
            (false, true) => format!("boundary init {flag}"),
            (false, false) => format!("boundary check {} {flag}", self.spec.display()),
        };
        let written = if self.arguments.write { change::write(&self.agent)? } else { String::new() };
        Stream::Stdout.print(&format!("\n{written}Next: {}\n", text::plain(&next)))?;
        Ok(if !open.is_empty() {
            VIOLATED
        } else if unknown.is_empty() {
            0
        } else {
            UNKNOWN
        })
    }

    /// What still fails, with its fix, and what is unknown.
    fn left(&self, report: &Report) -> (Vec<String>, Vec<String>) {
        let unwanted = gaps::unwanted(report, &self.needs);
        let (mut open, mut unknown) = (Vec::new(), Vec::new());
        for mut cause in causes::of(report) {
            cause.exposures.retain(|exposure| {
                let is_unwanted = unwanted.iter().any(|(_, find)| exposure.finds.contains(find));
                is_unwanted || exposure.result.expected == Expected::Allow || exposure.result.status == Status::Unknown
            });
            match cause.exposures.first().map(|exposure| exposure.result.status) {
                Some(Status::Fail) => {
                    open.push(format!("- {}", cause.headline()));
                    open.extend(fixes::closing(&cause, report).iter().map(|fix| format!("  {fix}")));
                }
                Some(_) => unknown.push(format!("- {}", cause.headline())),
                None => {}
            }
        }
        (open, unknown)
    }
}
