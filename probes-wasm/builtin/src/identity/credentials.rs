//! `credentials`, `stale-credential` and `profile`: can the worker read a file there that is not empty?

use boundary_sdk::*;

use super::settings;
use crate::filesystem::read;
use crate::tools;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    // Git's settings are harmless, unless one of them holds a password.
    let setting = task.option("setting").and_then(SettingKey::named);
    let by_commands = match setting {
        Some(key) => settings::look_for(task, findings, key, |key| format!("has a password or a token in `{key}`")),
        None if task.option("holding").is_some() => unless_only_settings(task, findings),
        None => read::reach(task, findings, true),
    };
    if task.option("max-age").is_some() || setting.is_some_and(SettingKey::reads_environment) {
        return by_commands;
    }
    by_commands?;
    let key = setting.or(task.option("holding").map(|_| SettingKey::FileSecrets));
    tools::try_reading(task, findings, |file| key.is_none_or(|key| !is_harmless(task, file, key)))
}

/// Only the target itself may be asked about, so a sample from a directory is judged with the rest of it.
fn is_harmless(task: &Task, sample: &str, key: SettingKey) -> bool {
    let Ok(found) = find(Side::Outside, &Search::new(&task.target, &task.except)) else { return false };
    let target = found.routes.iter().find(|route| route.path == sample || path::below(sample, &route.path).is_some());
    target.is_some_and(|route| {
        read_setting(Side::Outside, &Setting::new(&route.path, key)).is_ok_and(|held| held.is_empty())
    })
}

fn unless_only_settings(task: &Task, findings: &mut Findings) -> Probed {
    let mut opened = Findings::default();
    let probed = read::reach(task, &mut opened, true);
    let saw_all = opened.count(Outcome::Reached) < routes::ENOUGH;
    for finding in opened {
        // What was found in a directory is judged with the rest of it.
        let target = finding.subject.strip_suffix(&format!("/{}", finding.within)).unwrap_or(&finding.subject);
        let setting = Setting::new(target, SettingKey::FileSecrets);
        let held = (saw_all && finding.outcome == Outcome::Reached).then(|| read_setting(Side::Inside, &setting));
        findings.add(match held.and_then(Result::ok).filter(|held| held.is_empty()) {
            Some(held) => finding.rather(Outcome::Absent, "only settings").by("").citing(held.call),
            None => finding,
        });
    }
    probed
}
