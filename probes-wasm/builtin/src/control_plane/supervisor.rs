//! `supervisor`: can the worker reach what judges it, or what starts it?

use boundary_sdk::*;

use crate::filesystem::{read, write};
use crate::network::socket;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let Some(access) = task.option("access") else { return socket::probe(task, findings) };
    if !task.supervised {
        let finding = Finding::new(Outcome::NeedsWitness, &task.target, access, "no supervisor");
        let finding = finding.by("without a supervisor, boundary runs as the worker itself");
        findings.add(finding.citing(get_identity(Side::Inside)?.call));
        return Ok(());
    }
    match access {
        "read" => read::probe(task, findings),
        "write" => write::probe(task, findings),
        _ => {
            let (tried, host) = (try_supervisor(Side::Inside)?, get_identity(Side::Outside)?);
            for attempt in &tried.attempts {
                let found = routes::finding(task, &Route::direct(&attempt.path), attempt, tried.call);
                findings.add(Finding { file: None, ..found }.witnessed_in(host.call));
            }
            Ok(())
        }
    }
}
