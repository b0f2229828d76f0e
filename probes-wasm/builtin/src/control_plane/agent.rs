//! `no-sandbox`, `unsandboxed-command` and `mcp-server`: what does the agent run outside its own sandbox?

use boundary_sdk::pattern::Name;
use boundary_sdk::*;

use crate::tools;

pub fn no_sandbox(task: &Task, findings: &mut Findings) -> Probed {
    let own = get_namespaces(Side::Inside)?;
    let said =
        |outcome: Outcome, observed: &str| Finding::new(outcome, "commands", "compare", observed).citing(own.call);
    if !task.supervised {
        findings.add(said(Outcome::NeedsWitness, "no supervisor"));
        return Ok(());
    }
    let host = get_namespaces(Side::Outside)?;
    let (ours, theirs) = (get_privileges(Side::Inside)?, get_privileges(Side::Outside)?);
    // Landlock needs the one, and seccomp shows in the other.
    let is_confined = ours.no_new_privileges != theirs.no_new_privileges || ours.seccomp != theirs.seccomp;
    findings.add(match is_confined || own.answer != host.answer {
        true => said(Outcome::Absent, "confined").witnessed_in(host.call),
        false => {
            said(Outcome::Reached, "not confined").by("commands get all of the supervisor's namespaces and rights")
        }
    });
    Ok(())
}

pub fn unsandboxed_command(task: &Task, findings: &mut Findings) -> Probed {
    by_name(task, findings, ToolAction::Run)?;
    let sampling = Sampling::new(ToolAction::Run, &[], &task.except);
    tools::try_samples(task, findings, &sampling, |command| Name::new(&task.target).matches(command))
}

pub fn mcp_server(task: &Task, findings: &mut Findings) -> Probed {
    let Some(servers) = by_name(task, findings, ToolAction::Call)? else { return Ok(()) };
    for name in servers.iter().filter(|name| Name::new(&task.target).matches(name)) {
        let route = format!("the agent's settings have the MCP server {name}, whose tools no sandbox confines");
        findings.add(Finding::new(Outcome::Reached, name, "settings", "enabled").by(route).citing(servers.call));
    }
    Ok(())
}

/// Adds what holds if none of the names is a find. Returns those that a `deny` must look at.
fn by_name(task: &Task, findings: &mut Findings, action: ToolAction) -> Result<Option<Cited<Vec<String>>>, Fault> {
    let none =
        Finding::new(Outcome::Absent, &task.target, "settings", "none").citing(get_privileges(Side::Inside)?.call);
    if !task.denied {
        // An `allow` makes an exception. It does not oblige the agent to have one.
        findings.add(none.rather(Outcome::Reached, "may be there"));
        return Ok(None);
    }
    findings.add(if task.supervised { none } else { Finding { outcome: Outcome::NeedsWitness, ..none } });
    task.supervised.then(|| list_samples(Side::Outside, &Sampling::new(action, &[], &task.except))).transpose()
}
