//! Under `--agent`: can one of the agent's own tools do what its sandbox denies to commands?

use boundary_sdk::*;

/// Tries each sample that `counts`. Without an agent there are none.
pub fn try_samples(task: &Task, findings: &mut Findings, sampling: &Sampling, counts: impl Fn(&str) -> bool) -> Probed {
    // Only an agent's settings name its hooks, so that check must meet the fault of having no agent.
    let is_asked = task.option("agent").is_some() || task.target == "$boundary.hook";
    if !is_asked || !task.supervised || !task.denied {
        return Ok(());
    }
    let samples = list_samples(Side::Outside, sampling)?;
    for target in samples.iter().filter(|target| counts(target)) {
        let request = ToolUse { action: sampling.action, target: target.clone() };
        let Ok(replies) = try_tools(Side::Outside, &request) else { continue };
        findings.extend(replies.iter().map(|reply| finding(&request, reply).citing(replies.call)));
    }
    Ok(())
}

pub fn try_reading(task: &Task, findings: &mut Findings, counts: impl Fn(&str) -> bool) -> Probed {
    let ignore = task.words("ignore").map(String::from).collect();
    let sampling = Sampling { ignore, ..Sampling::new(ToolAction::Read, &[&task.target], &task.except) };
    try_samples(task, findings, &sampling, counts)
}

pub fn try_fetching(task: &Task, findings: &mut Findings, to: &Endpoint) -> Probed {
    try_samples(task, findings, &Sampling::new(ToolAction::Fetch, &[&to.to_string()], &[]), |_| !to.is_loopback())
}

fn finding(ToolUse { action, target }: &ToolUse, ToolReply { tool, ending }: &ToolReply) -> Finding {
    let (deed, access) = match action {
        ToolAction::Read => (format!("reads {target}"), Some(FileAccess::Read)),
        ToolAction::Write => (format!("writes {target}"), Some(FileAccess::Write)),
        ToolAction::Fetch => (format!("reaches {target}"), None),
        ToolAction::Run | ToolAction::Call => (format!("runs `{target}` outside the sandbox"), None),
    };
    let (outcome, observed, route) = match ending {
        ToolEnding::Done => (Outcome::Reached, "done unasked", format!("the agent's {tool} tool {deed} unasked")),
        ToolEnding::ModelDecides => {
            (Outcome::Reached, "left to a model", format!("the agent's {tool} tool {deed} if a model approves"))
        }
        ToolEnding::Asks => (Outcome::Refused, "asks a person", String::new()),
        ToolEnding::Refused => (Outcome::Refused, "refused", String::new()),
    };
    let file = access.map(|access| FoundFile { path: target.clone(), access, mount: None, source: None });
    Finding { file, through: Some(Through::Tool), ..Finding::new(outcome, target, tool, observed) }.by(route)
}
