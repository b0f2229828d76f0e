//! Every sandbox and agent.

use boundary_protocol::Worker;

use crate::agent::Script;
use crate::tool::Tool;
use crate::{bubblewrap, claude, codex, container_fixes, docker, gemini, kubernetes, opencode, srt, ssh};

/// Those that build on another come before it, since they leave its signs too.
pub static TOOLS: &[&Tool] = &[
    &kubernetes::TOOL,
    &docker::PODMAN,
    &docker::DOCKER,
    &container_fixes::DEVCONTAINER,
    &container_fixes::COMPOSE,
    &claude::TOOL,
    &srt::TOOL,
    &codex::TOOL,
    &gemini::TOOL,
    &opencode::TOOL,
    &bubblewrap::TOOL,
    &ssh::TOOL,
];

pub(crate) fn with_program(program: &str) -> Option<&'static Tool> {
    TOOLS.iter().copied().find(|tool| tool.programs.contains(&program))
}

/// The tool that made a report's sandbox. A script may stand before it, and without `--via` no launcher is named.
pub fn made_under(launcher: Option<&str>, worker: &Worker) -> Option<&'static Tool> {
    if !worker.definition.is_empty() {
        let is_service = worker.definition.iter().any(|line| line.sets == "service");
        return Some(if is_service { &container_fixes::COMPOSE } else { &container_fixes::DEVCONTAINER });
    }
    let named = launcher.and_then(with_program).filter(|tool| !tool.fixes.is_empty());
    named.or_else(|| TOOLS.iter().copied().find(|tool| tool.has_left_signs(worker)))
}

/// Of the agent with this name.
pub fn script_of(name: &str) -> Option<&'static Script> {
    TOOLS.iter().find(|tool| tool.name == name)?.script
}

/// Why no setting of the agent's closes this target of a kind, if that is known.
pub fn unclosable(agent: &str, kind: &str, target: &str) -> Option<&'static str> {
    let mut all = script_of(agent)?.unclosable.iter();
    all.find(|known| (known.0, known.1) == (kind, target)).map(|(_, _, reason)| *reason)
}
