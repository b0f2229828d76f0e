//! ssh, which leads to a sandbox on another host.

use crate::tool::{Mishap, Tool, Words};

pub(crate) static TOOL: Tool = Tool { name: "ssh", programs: &["ssh"], hint, ..Tool::PLAIN };

fn hint(mishap: Mishap, _: Words<'_>) -> Option<String> {
    Some(match mishap {
        Mishap::DropsInput => "drop -n and -f, and any StdinNull in ssh's configuration".into(),
        Mishap::MakesTerminal => "replace -t or -tt with -T".into(),
        Mishap::Outlived => "what it started on the other host may still be running".into(),
        _ => return None,
    })
}
