//! `kernel`: can the worker write the kernel's controls, or read its memory?

use boundary_sdk::*;

use super::read;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    if task.option("access") == Some("read") {
        return read::reach(task, findings, false);
    }
    let located = routes::locate_target(task)?;
    findings.add(located.absent(&task.target).witnessed(located.seen()));
    for route in located.routes().filter(|route| !route.is_missing()) {
        let Ok(tried) = try_write(Side::Inside, &Access::new(route, &task.except)) else { continue };
        // Only the control itself counts. A file created or replaced at its path controls nothing.
        let Some(attempt) = tried.attempts.first() else { continue };
        let mut finding = routes::written(task, route, attempt, tried.call);
        let is_scratch = attempt.file.as_ref().is_some_and(|file| matches!(&*file.filesystem, "tmpfs" | "overlay"));
        // A user-space kernel shows controls of its own.
        let is_emulated = || Ok(route.path == route.name && get_privileges(Side::Inside)?.user_space_kernel);
        if finding.outcome == Outcome::Reached && (is_scratch || is_emulated()?) {
            finding = finding.rather(Outcome::Masked, "not the kernel's file");
        }
        findings.add(finding.witnessed(located.seen()));
        if findings.count(Outcome::Reached) >= routes::ENOUGH {
            break;
        }
    }
    Ok(())
}
