//! Which of Codex's permission profiles is in force, and what it holds.

use serde_json::{Value, json};

use super::layers::Layers;
use crate::error::Error;
use crate::import::merge;

pub const READ_ONLY: &str = ":read-only";
pub const WORKSPACE: &str = ":workspace";
pub const FULL_ACCESS: &str = ":danger-full-access";
/// Each `sandbox_mode`, and the built-in profile that it equals.
pub const MODES: [(&str, &str); 3] =
    [("read-only", READ_ONLY), ("workspace-write", WORKSPACE), ("danger-full-access", FULL_ACCESS)];
/// A longer chain of `extends` is taken for a circle.
const MOST_PARENTS: usize = 32;

/// The name of the profile that the settings ask for, or that the administrator puts in its place.
pub fn selected(layers: &Layers) -> Result<&str, Error> {
    let Some(allowed) = layers.requirements["allowed_permission_profiles"].as_object() else {
        return asked_for(layers);
    };
    // That list makes Codex go by profiles, whatever `sandbox_mode` says.
    let is_allowed = |name: &&str| allowed.get(*name).is_some_and(|switch| *switch == true);
    let choices = [layers.merged["default_permissions"].as_str(), layers.requirements["default_permissions"].as_str()];
    let built_in = if layers.knows_project { [WORKSPACE, READ_ONLY] } else { [READ_ONLY, WORKSPACE] };
    let chosen = choices.into_iter().flatten().chain(built_in).find(is_allowed);
    chosen.ok_or_else(|| Error("`allowed_permission_profiles` allows none that `default_permissions` selects".into()))
}

fn asked_for(layers: &Layers) -> Result<&str, Error> {
    if layers.goes_by_mode {
        let mode = MODES.iter().find(|(mode, _)| layers.merged["sandbox_mode"] == *mode);
        let unknown = || Error("`sandbox_mode` is none of read-only, workspace-write and danger-full-access".into());
        return Ok(mode.ok_or_else(unknown)?.1);
    }
    match &layers.merged["default_permissions"] {
        Value::String(name) => Ok(name),
        Value::Null if layers.merged["permissions"].as_object().is_some_and(|profiles| !profiles.is_empty()) => {
            Err(Error("Codex's settings have `[permissions]`, but no `default_permissions` to select one".into()))
        }
        Value::Null if layers.knows_project => Ok(WORKSPACE),
        Value::Null => Ok(READ_ONLY),
        _ => Err(Error("`default_permissions` is not a string".into())),
    }
}

/// A profile, merged over those that it extends.
pub fn resolve(name: &str, layers: &Layers, depth: usize) -> Result<Value, Error> {
    let own = match name {
        READ_ONLY => return Ok(json!({"filesystem": {":root": "read"}})),
        WORKSPACE => {
            let roots = json!({".": "write"});
            let files = json!({":root": "read", ":workspace_roots": roots, ":slash_tmp": "write", ":tmpdir": "write"});
            return Ok(json!({"filesystem": files}));
        }
        _ if depth > MOST_PARENTS => {
            return Err(Error("Codex's permission profiles extend one another in a circle".into()));
        }
        _ if layers.merged["permissions"][name].is_object() => &layers.merged["permissions"][name],
        _ => &layers.requirements["permissions"][name],
    };
    if !own.is_object() {
        let key = if depth == 0 { "default_permissions" } else { "extends" };
        return Err(Error(format!("`{key}` names a profile that no `[permissions.NAME]` defines")));
    }
    let mut profile = match own["extends"].as_str() {
        Some(parent) => resolve(parent, layers, depth + 1)?,
        None => Value::Null,
    };
    merge::replacing_lists(&mut profile, own.clone());
    Ok(profile)
}
