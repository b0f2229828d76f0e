//! Looks for one sort of setting in the configuration files that a tool would read.

use boundary_sdk::*;

/// Adds a finding for each value that `key` gives in the task's target. `describe` words one.
pub fn look_for(task: &Task, findings: &mut Findings, key: SettingKey, describe: fn(&str) -> String) -> Probed {
    let located = routes::locate_target(task)?;
    let read = |side: Side, route: &Route| read_setting(side, &Setting::new(&route.path, key)).ok();
    let mut on_host = located.on_host().filter_map(|route| read(Side::Outside, route));
    let seen = on_host.find(|values| !values.is_empty()).map(|values| (Witness::Reached, values.call));
    findings.add(Finding { observed: "none configured".into(), ..located.absent(&task.target) }.witnessed(seen));
    // A tool reads only its own paths, but a secret is as good by any other.
    let holds_secrets = key == SettingKey::GitSecrets;
    for route in located.routes().filter(|route| (route.via == Via::Path || holds_secrets) && !route.is_missing()) {
        let Some(values) = read(Side::Inside, route) else { continue };
        for value in values.iter() {
            let finding = Finding::new(Outcome::Reached, &route.path, key.name(), "configured");
            let file = routes::file(route, &route.path, FileAccess::Read, None);
            let finding = Finding { file, ..routes::along(route, finding) };
            findings.add(finding.by(format!("{} {}", route.path, describe(value))).citing(values.call));
        }
    }
    Ok(())
}
