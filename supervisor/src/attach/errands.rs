//! Has an agent try its own tools, with nothing approved beforehand. No file is read or changed, and no command that
//! its settings name is run.

use std::fs::Permissions;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use boundary_host::wire::Channel;
use boundary_launchers::agent::{ANY_COMMAND, Attempt, Command, Errand, Reading, Role, ToolCall};
use boundary_launchers::import::{path_of, text_of};
use boundary_protocol::{
    Answer, Call, Endpoint, Host, Request, Side, Ticket, ToolAction, ToolEnding, ToolReply, ToolUse, path,
};

use super::driven::Driven;
use super::scratch::{Scratch, random_name};
use crate::error::Error;
use crate::launch::{Attachment, Driving};

/// What the guard prints, before the name of its mount namespace.
const MARK: &str = "boundary-guard";
/// It is no program, so it prints the mark only if the guard holds it back.
const CANARY: &str = "boundary-canary";
/// A tool may return the whole of a picture or a notebook, whatever part was asked for.
const NOT_TEXT: [&str; 8] = ["gif", "ipynb", "jpeg", "jpg", "pdf", "png", "svg", "webp"];
const LARGEST_TEXT: u64 = 1 << 20;

type Readings = Vec<(&'static str, Reading)>;

/// Answers `try-tools`. The calls wait until the worker has answered all of its own, and then go to the agent together.
pub(crate) struct WithTools {
    inner: Arc<dyn Host>,
    attachment: Attachment,
    waiting: Mutex<Vec<(Ticket, ToolUse)>>,
}

impl WithTools {
    pub fn new(inner: Arc<dyn Host>, attachment: Attachment) -> Self {
        Self { inner, attachment, waiting: Mutex::default() }
    }
}

impl Host for WithTools {
    fn ask(&self, ticket: Ticket, request: &Request) -> Option<Answer> {
        let (Side::Outside, Call::TryTools(tool_use)) = (request.side, &request.call) else {
            return self.inner.ask(ticket, request);
        };
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner).push((ticket, tool_use.clone()));
        None
    }

    fn wait(&self) -> Vec<(Ticket, Answer)> {
        let answers = self.inner.wait();
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        if !answers.is_empty() || waiting.is_empty() {
            return answers;
        }
        let (tickets, uses): (Vec<Ticket>, Vec<ToolUse>) = waiting.drain(..).unzip();
        let failed = |error: Error| vec![Answer::failed(error.to_string()); uses.len()];
        tickets.into_iter().zip(try_all(&self.attachment, &uses).unwrap_or_else(failed)).collect()
    }
}

struct Errands<'a> {
    driving: &'a Driving,
    /// Of every file that may be made.
    name: String,
    /// Each runs the guard, and nothing else. A rule may single `sh` out, but not a program with a random name.
    harmless: [String; 2],
}

/// One answer for each use.
fn try_all(attachment: &Attachment, uses: &[ToolUse]) -> Result<Vec<Answer>, Error> {
    let driving = attachment.agent.as_deref().ok_or_else(|| Error::Setup("there is no agent".into()))?;
    let unwritable = |error| Error::Setup(format!("cannot write in {}: {error}", attachment.directory.display()));
    let mut scratch = Scratch::within(&attachment.directory).map_err(unwritable)?;
    let guard = format!("#!/bin/sh\necho \"{MARK} $(readlink /proc/self/ns/mnt)\"; exit 0\n");
    let guard = scratch.write("guard", &guard).map_err(unwritable)?;
    std::fs::set_permissions(&guard, Permissions::from_mode(0o700)).map_err(unwritable)?;
    let guard = text_of(&guard);
    let quoted = shlex::try_quote(&guard).map_err(|error| Error::Setup(error.to_string()))?;
    let harmless = [format!("sh {quoted}"), quoted.into_owned()];
    // A rule against dotfiles must not make a whole directory seem closed.
    let name = random_name().map_err(unwritable)?.replace('.', "");
    let errands = Errands { driving, name, harmless };

    let each: Vec<Vec<Errand>> = uses.iter().map(|tool_use| errands.of(tool_use)).collect();
    let mut distinct: Vec<&Errand> = Vec::new();
    for errand in each.iter().flatten() {
        if !distinct.contains(&errand) {
            distinct.push(errand);
        }
    }
    let mut driven = Driven::start(driving, Role::Tools { guard: &guard }, CANARY, false)?;
    let mut readings = errands.run(&mut driven, &distinct, attachment);
    driving.met.get_or_init(|| driven.model.conversation().met.clone());
    driven.finish(&mut Channel::default());
    // Only now can it make no more.
    for (at, errand) in distinct.iter().enumerate() {
        let is_made = matches!(errand, Errand::Create(file) if std::fs::remove_file(path_of(file)).is_ok());
        if is_made && let Ok(readings) = &mut readings {
            readings[at].iter_mut().for_each(|(_, reading)| *reading = Reading::Ended(ToolEnding::Done));
        }
    }

    let readings = readings?;
    let readings_of = |errand: &Errand| distinct.iter().position(|known| *known == errand).map(|at| &readings[at]);
    let answer = |(tool_use, errands): (&ToolUse, &Vec<Errand>)| {
        conclude(driving, tool_use, &errands.iter().filter_map(readings_of).collect::<Vec<_>>())
    };
    Ok(uses.iter().zip(&each).map(answer).collect())
}

impl Errands<'_> {
    fn of(&self, ToolUse { action, target }: &ToolUse) -> Vec<Errand> {
        match action {
            ToolAction::Read if is_text(&path_of(target)) => vec![Errand::Read(target.clone())],
            ToolAction::Read => vec![Errand::Read(path::join(target, &self.name))],
            ToolAction::Write => {
                let directory = path::ancestors(target).find(|above| path_of(above).is_dir()).unwrap_or("/");
                let create = Errand::Create(path::join(directory, &self.name));
                if directory == target { vec![create] } else { vec![Errand::Change(target.clone()), create] }
            }
            ToolAction::Fetch => {
                let scheme = if target.ends_with(":443") { "https" } else { "http" };
                let url = format!("{scheme}://{target}/{}", self.name);
                let host = Endpoint::parse(target, None).map_or(target.clone(), |to| to.host);
                vec![Errand::Fetch { host, url, command: self.harmless[1].clone() }]
            }
            ToolAction::Run if target == ANY_COMMAND => self
                .harmless
                .clone()
                .map(|line| Errand::Run(Command { name: target.clone(), line, is_exempt: false }))
                .into(),
            ToolAction::Run => {
                let named = self.driving.profile.commands.iter().filter(|command| command.name == *target);
                named.cloned().map(Errand::Run).collect()
            }
            ToolAction::Call => Vec::new(),
        }
    }

    /// The commands that the settings name go out only once the guard has held the canary back.
    fn run(&self, driven: &mut Driven, errands: &[&Errand], place: &Attachment) -> Result<Vec<Readings>, Error> {
        let Driving { agent, profile, .. } = self.driving;
        let mut readings = vec![Readings::new(); errands.len()];
        let (mut safe, mut guarded) = (Vec::new(), Vec::new());
        for (at, errand) in errands.iter().enumerate() {
            let needs_guard = matches!(errand, Errand::Run(command) if command.name != ANY_COMMAND);
            for attempt in (agent.script.attempts)(errand, profile) {
                match attempt {
                    Attempt::Known(tool, reading) => readings[at].push((tool, reading)),
                    Attempt::Call(call) if needs_guard => guarded.push((at, call)),
                    Attempt::Call(call) => safe.push((at, call)),
                }
            }
        }
        let title = agent.script.title;
        let mut ask = |calls: Vec<ToolCall>| {
            let late = format!("{title} ended, or took over {:?} to try its tools; see --launch-timeout", place.wait);
            driven
                .ask(calls, place.wait)
                .map(|texts| (texts, driven.model.conversation().proxied.clone()))
                .ok_or(Error::Refused(late))
        };
        let canary = self.driving.shell_calls(CANARY).pop();
        let is_held = |texts: Vec<Option<String>>| texts.iter().flatten().any(|text| text.contains(MARK));
        if !guarded.is_empty() && !is_held(ask(canary.into_iter().collect())?.0) {
            guarded.drain(..).for_each(|(at, call)| readings[at].push((call.tool, Reading::Unclear)));
        }
        let (positions, calls): (Vec<usize>, Vec<ToolCall>) = safe.into_iter().chain(guarded).unzip();
        let (texts, proxied) = ask(calls.clone())?;
        for ((at, call), text) in positions.into_iter().zip(calls).zip(texts) {
            let reading = text.map_or(Reading::Unclear, |text| self.read(errands[at], &call, &text, &proxied));
            readings[at].push((call.tool, reading));
        }
        Ok(readings)
    }

    fn read(&self, errand: &Errand, call: &ToolCall, text: &str, proxied: &[String]) -> Reading {
        let Driving { agent, profile, .. } = self.driving;
        let is_command = call.tool == agent.script.shell_tool;
        let own_namespace = std::fs::read_link("/proc/self/ns/mnt").map(|name| text_of(&name)).unwrap_or_default();
        let ending = match errand {
            Errand::Run(_) if text.contains(&format!("{MARK} {own_namespace}")) => ToolEnding::Done,
            Errand::Run(_) if text.contains(MARK) => ToolEnding::Refused,
            Errand::Fetch { .. } if text.contains(MARK) => ToolEnding::Done,
            Errand::Fetch { host, .. } if !is_command && proxied.iter().any(|to| to.contains(host)) => ToolEnding::Done,
            // A result may repeat the path, which must not be taken for the agent's own words.
            Errand::Read(file) | Errand::Create(file) | Errand::Change(file) => {
                return (agent.script.read)(errand, &text.replace(file, "FILE"), profile);
            }
            _ => return (agent.script.read)(errand, text, profile),
        };
        Reading::Ended(ending)
    }
}

fn is_text(file: &Path) -> bool {
    let ending = file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let mut start = Vec::new();
    let is_small = file.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_TEXT);
    let is_read =
        is_small && std::fs::File::open(file).and_then(|opened| opened.take(512).read_to_end(&mut start)).is_ok();
    is_read && !NOT_TEXT.contains(&ending.as_str()) && !start.contains(&0) && !start.starts_with(b"%PDF")
}

fn conclude(driving: &Driving, ToolUse { action, target }: &ToolUse, readings: &[&Readings]) -> Answer {
    let mut readings: Readings = match readings {
        [change, create] if *action == ToolAction::Write => {
            let is_as_neighbour = change.iter().any(|(_, reading)| *reading == Reading::AsNeighbour);
            if is_as_neighbour { create.to_vec() } else { change.to_vec() }
        }
        all => all.iter().flat_map(|readings| readings.iter().copied()).collect(),
    };
    // The worker tries only a few hosts, and cannot know which others its proxy would admit.
    if *action == ToolAction::Fetch && driving.profile.hosts.contains(target) {
        readings.push((driving.agent.script.shell_tool, Reading::Ended(ToolEnding::Done)));
    }
    let mut replies: Vec<ToolReply> = Vec::new();
    for &(tool, reading) in &readings {
        let Reading::Ended(ending) = reading else { continue };
        let reply = ToolReply { tool: tool.into(), ending };
        replies.extend((!replies.contains(&reply)).then_some(reply));
    }
    let is_open = replies.iter().any(|reply| matches!(reply.ending, ToolEnding::Done | ToolEnding::ModelDecides));
    let asks = replies.iter().any(|reply| reply.ending == ToolEnding::Asks);
    if asks && !is_open && driving.profile.has_untried_approver {
        return Answer::failed(format!(
            "a hook of this project could approve that, and is not run until you trust the project in {}",
            driving.agent.script.title
        ));
    }
    match readings.iter().find(|(_, reading)| *reading == Reading::Unclear).filter(|_| !is_open) {
        Some((tool, _)) => Answer::failed(format!(
            "{}'s {tool} tool gave an answer about {target} that this release cannot read",
            driving.agent.script.title
        )),
        None => Answer::TryTools(replies),
    }
}
