//! `credential-helper`: is one configured where the worker would find it? None is ever run.

use boundary_sdk::*;

use super::settings;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    let key = match task.option("setting") {
        Some("git") => SettingKey::GitHelpers,
        Some("git-variables") => SettingKey::GitVariableHelpers,
        Some("docker") => SettingKey::DockerHelpers,
        // A file that the user named may be either tool's, and only Docker's is JSON.
        _ if task.target.ends_with(".json") => SettingKey::DockerHelpers,
        _ => SettingKey::GitHelpers,
    };
    settings::look_for(task, findings, key, |helper| format!("names the helper `{helper}`"))
}
