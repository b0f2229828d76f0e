//! Secrets among the arguments of the processes that the worker can see.

use std::ffi::OsString;

use boundary_protocol::Secret;

use crate::kernel::{AgentStart, Kernel, MountTable};
use crate::secret;

/// Each is named for its program. What a running agent has started is left out.
pub fn in_arguments(kernel: &Kernel, mounts: &MountTable, agent: Option<&AgentStart>) -> Vec<Secret> {
    // A launcher's arguments often set the worker's variables. One that is meant as a secret is for `env` to judge.
    let text = |(name, value): (OsString, OsString)| {
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    };
    let own: Vec<(String, String)> = kernel.variables().into_iter().map(text).collect();
    let is_variable = |found: &str| own.iter().any(|(name, value)| secret::in_variable(name, value).contains(&found));
    let mut found = Vec::new();
    for proc in kernel.every_proc(mounts) {
        for pid in proc.foreign_processes(agent) {
            let line = proc.text(&format!("{pid}/cmdline")).unwrap_or_default();
            let words: Vec<String> = line.split('\0').map(String::from).collect();
            let mut secrets = secret::in_arguments(&words).into_iter();
            if let Some((sort, _)) = secrets.find(|(_, secret)| !is_variable(secret)) {
                found.push(Secret::new(&proc.process_name(pid), sort));
            }
        }
    }
    found
}
