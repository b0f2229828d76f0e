//! Anthropic's sandbox-runtime.

mod import;
pub(crate) mod policy;
pub(crate) mod protected;

use crate::tool::Topic::*;
use crate::tool::{Fix, Import, Mishap, Tool};

pub(crate) static TOOL: Tool = Tool {
    name: "srt",
    programs: &["srt"],
    mounts: &["*/claude-empty-*", "*/claude-http-*.sock *"],
    processes: &["apply-seccomp"],
    fixes: FIXES,
    hint: |mishap, _| {
        (mishap == Mishap::HidesWorker).then(|| "add it to `filesystem.allowRead` in srt's settings".into())
    },
    import: Some(Import::File(import::translate)),
    ..Tool::PLAIN
};

const FIXES: &[Fix] = &[
    Fix::new(&[Read], "Add `{each}` to `filesystem.denyRead` in srt's settings.").each("{place}", ", "),
    Fix::new(
        &[Write, Create],
        "Add `{each}` to `filesystem.denyWrite` in srt's settings, or narrow `filesystem.allowWrite`.",
    )
    .each("{place}", ", "),
    Fix::new(&[Connect], "Remove `network.allowAllUnixSockets` from srt's settings."),
    Fix::new(&[Proxy], "Remove what admits {each} from `network.allowedDomains` in srt's settings.")
        .each("{word}", ", "),
    Fix::new(&[Environment], "Put `env {each}` before `srt`, or give boundary `--clean-env`.").each("-u {word}", " "),
];
