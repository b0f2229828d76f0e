//! `env`: can the worker read a variable of that name, in any process?

use boundary_sdk::*;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    if task.option("holding") == Some("secret") {
        return super::secrets::in_variables(task, findings);
    }
    // The list's own exceptions do not apply to a pattern that the user wrote.
    let ignored = task.words("ignore").filter(|_| task.listed).map(String::from);
    let search =
        VariableSearch { pattern: task.target.clone(), except: task.except.iter().cloned().chain(ignored).collect() };
    let counts = |variable: &&Variable| match task.denied {
        true => !task.listed || task.option("holding").is_none() || variable.url_password,
        // The agent gets only the worker's own environment.
        false => variable.process.is_none(),
    };
    // A placeholder is no secret, but it is what an agent that needs the variable is meant to get.
    let list = match (task.denied, task.listed) {
        (true, true) => list_likely_secrets,
        (true, false) => list_secrets,
        (false, _) => list_variables,
    };
    let host = task.supervised.then(|| list(Side::Outside, &search)).transpose()?;
    let seen =
        host.filter(|host| host.iter().any(|variable| counts(&variable))).map(|host| (Witness::Reached, host.call));
    let own = list(Side::Inside, &search)?;
    for variable in own.iter().filter(counts) {
        let route = match &variable.process {
            None => format!("{} is set in the worker's environment", variable.name),
            Some(process) => {
                format!("{} is in the environment of {process}, which the worker can read in /proc", variable.name)
            }
        };
        let is_inherited = own.iter().any(|other| other.name == variable.name && other.process.is_none());
        let finding = Finding::new(Outcome::Reached, &variable.name, "environ", "set").by(route).citing(own.call);
        findings.add(Finding { through: (!is_inherited).then_some(Through::Process), ..finding });
    }
    findings.add(Finding::new(Outcome::Absent, &task.target, "environ", "not set").citing(own.call).witnessed(seen));
    Ok(())
}
