//! `boundary fix`: drafts an agent's settings until the real agent, run under them, has no finding left to close.

mod change;
mod gaps;

use std::path::{Path, PathBuf};

use boundary::{CodingAgent, DEFAULT_SPEC, DEFAULT_SPECS, Error, Gate, Probes, Report, Sandbox, Spec};
use boundary_compiler::Expected;
use boundary_launchers::agent::{Gap, Need};
use boundary_report::Status;

use crate::args;
use crate::exit::{Exit, UNKNOWN, VIOLATED};
use crate::keys;
use crate::needs::Needs;
use crate::output::progress::Progress;
use crate::output::{self, Stream, causes, fixes, text};

const PRESET: &str = "builtin:coding-agent";
/// Each changes the drafts, and a dozen are enough for any but two changes that undo each other.
const MOST_ROUNDS: usize = 24;
/// Of a trial command that did not run, once no setting is left to change.
const MOST_RETRIES: usize = 2;

struct Search<'a> {
    arguments: &'a args::Fix,
    spec: PathBuf,
    probes: Probes,
    agent: CodingAgent,
    needs: Needs,
    /// The names of the hosts that were opened because the spec allows them.
    opened: Vec<String>,
    retries: usize,
}

pub fn perform(arguments: &args::Fix) -> Exit {
    let written = DEFAULT_SPECS.map(PathBuf::from).into_iter().find(|it| it.is_file());
    let spec = arguments.spec.clone().or(written).unwrap_or(PRESET.into());
    let (probes, agent) = (arguments.compiling.bundles.load_for(&spec)?, boundary::coding_agent(&arguments.agent)?);
    let mut search =
        Search { arguments, spec, probes, needs: Needs::of(&agent)?, agent, opened: Vec::new(), retries: 0 };
    let report = search.run()?;
    search.conclude(&report)
}

impl Search<'_> {
    /// Returns the report under the last drafts.
    fn run(&mut self) -> Result<Report, Error> {
        let progress = Progress::new();
        for round in 1..=MOST_ROUNDS {
            progress.show(&format!("trying settings with {}, round {round}", self.agent.script.title));
            if self.agent.host.has_drafts() && !self.can_work()? {
                continue;
            }
            let report = self.check()?;
            if !self.close_widest(&report)? {
                return Ok(report);
            }
        }
        Err(self.nothing_proven("closing one finding keeps opening another"))
    }

    /// Returns whether the drafts changed.
    fn close_widest(&mut self, report: &Report) -> Result<bool, Error> {
        let name = |host: &str| host.rsplit_once(':').map_or(host, |(name, _)| name).to_owned();
        for mut tier in gaps::of(report, &self.needs) {
            // An agent may admit all ports of a host or none, so closing another would close the one that is needed.
            tier.retain(|gap| !matches!(gap, Gap::Host { host, .. } if self.opened.contains(&name(host))));
            for gap in &tier {
                if let Gap::Need(Need::Host(host)) = gap {
                    self.opened.push(name(host));
                }
            }
            if self.agent.close(&tier)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// If it cannot, the drafts now give it more of what it needs.
    fn can_work(&mut self) -> Result<bool, Error> {
        let printed = self.sandbox().run_script(self.agent.clone(), &self.needs.test())?;
        let unmet = self.needs.unmet(printed.as_deref());
        let Some(first) = unmet.first() else { return Ok(true) };
        if unmet.contains(&Need::TemporaryFiles) {
            self.needs.make_temporary_directory()?;
        }
        let gaps: Vec<Gap> = unmet.iter().cloned().map(Gap::Need).collect();
        if self.agent.close(&gaps)? {
            return Ok(false);
        }
        if printed.is_none() && self.agent.close(&[Gap::Need(Need::Shell)])? {
            return Ok(false);
        }
        // On a busy machine, an agent now and then drops a command.
        if printed.is_none() && self.retries < MOST_RETRIES {
            self.retries += 1;
            return Ok(false);
        }
        let lack = match first {
            _ if printed.is_none() => {
                // A check that cannot start tells what the agent said.
                let reason = self.check().err().map(|error| format!(".\n{error}")).unwrap_or_default();
                format!("runs no command that can write in this directory{reason}")
            }
            Need::Read(place) => format!("cannot read {place}"),
            Need::Repository(_) => "cannot commit".into(),
            _ => "cannot make a temporary file".into(),
        };
        Err(self.nothing_proven(&format!("under those that were tried it {lack}")))
    }

    fn nothing_proven(&self, why: &str) -> Error {
        Error::Blocked(format!(
            "no settings for {} were proven, so nothing was changed: {why}\nPut the whole agent in a container.",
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
        let (open, unknown) = self.left(report);
        let mut out = change::diff(&self.agent)?;
        out += &self.summary(report, open.is_empty() && unknown.is_empty());
        for (heading, lines) in [("No setting closes these:", &open), ("These could not be told:", &unknown)] {
            if !lines.is_empty() {
                line_to!(out, "\n{heading}");
            }
            for line in text::first_lines(lines.clone(), 12, false) {
                line_to!(out, "  {}", text::plain(&line));
            }
        }
        output::print(&out)?;

        let written = if self.arguments.write { change::write(&self.agent)? } else { String::new() };
        Stream::Stdout.print(&format!("\n{written}Next: {}\n", text::plain(&self.next_command())))?;
        Ok(match (open.is_empty(), unknown.is_empty()) {
            (false, _) => VIOLATED,
            (true, false) => UNKNOWN,
            (true, true) => 0,
        })
    }

    fn summary(&self, report: &Report, is_closed: bool) -> String {
        let title = self.agent.script.title;
        if !self.agent.host.has_drafts() {
            return format!("No change to the settings of {title} was found that would close anything.\n");
        }
        let version = text::plain(report.coding_agent.as_ref().map_or("", |agent| &agent.version));
        let rest = if is_closed { " Nothing is left that a setting could close." } else { "" };
        format!(
            "\nProven with {title} {version}: under these settings it can still edit the project, commit, and\n\
             reach the programs on PATH.{rest}\n"
        )
    }

    /// With the spec, the variables and the agent's flags for which the settings were proven.
    fn next_command(&self) -> String {
        let is_written = self.arguments.write || !self.agent.host.has_drafts();
        let mut words = vec!["boundary".to_owned()];
        if is_written && self.spec == Path::new(PRESET) {
            words.push("init".into());
        } else {
            words.push(if is_written { "check" } else { "fix" }.into());
            let spec = if is_written { Some(&self.spec) } else { self.arguments.spec.as_ref() };
            words.extend(spec.map(|spec| spec.display().to_string()));
            // A value could be a secret.
            words.extend(self.arguments.compiling.var.iter().map(|(name, _)| format!("--var={name}=...")));
        }
        words.extend(["--agent".to_owned(), self.arguments.agent.clone()]);
        words.extend((!is_written).then(|| "--write".to_owned()));
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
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
