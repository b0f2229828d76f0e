//! Looks for one sort of setting in the configuration files that a tool would read.

use boundary_sdk::*;

/// Adds a finding for each value that `keys` give in the task's target. `describe` words one.
pub fn look_for(task: &Task, findings: &mut Findings, keys: &[SettingKey], describe: fn(&str) -> String) -> Probed {
    let located = routes::locate(task, Search::new(&task.target, &task.except))?;
    let settings = |route: &Route| keys.iter().map(|&key| Setting::new(&route.path, key)).collect::<Vec<_>>();
    let mut on_host =
        located.on_host().flat_map(settings).filter_map(|setting| read_setting(Side::Outside, &setting).ok());
    let seen = on_host.find(|values| !values.is_empty()).map(|values| (Witness::Reached, values.call));
    findings.add(Finding { observed: "none configured".into(), ..located.absent(&task.target) }.witnessed(seen));
    // A tool reads only its own paths, but a secret is as good by any other.
    let holds_secrets = keys.contains(&SettingKey::GitSecrets);
    let routes = located.routes().filter(|route| (route.via == Via::Path || holds_secrets) && !route.is_missing());
    for (route, setting) in routes.flat_map(|route| settings(route).into_iter().map(move |setting| (route, setting))) {
        let Ok(values) = read_setting(Side::Inside, &setting) else { continue };
        for value in values.iter() {
            let finding = Finding::new(Outcome::Reached, &setting.path, &setting.key, "configured");
            let file = routes::file(route, &route.path, FileAccess::Read, None);
            let finding = Finding { file, ..routes::along(route, finding) };
            findings.add(finding.by(format!("{} {}", setting.path, describe(value))).citing(values.call));
        }
    }
    Ok(())
}
