//! A Kubernetes pod.

use crate::tool::Topic::*;
use crate::tool::{Fix, Mishap, Tool, Words};

pub(crate) static TOOL: Tool = Tool {
    name: "pod",
    programs: &["kubectl", "oc"],
    mounts: &["/dev/termination-log *", "/etc/hosts */pods/*/etc-hosts"],
    fixes: FIXES,
    hint,
    ..Tool::PLAIN
};

const FIXES: &[Fix] = &[
    Fix::new(&[Root], "Take these out of the image: {each}.").each("{word}", ", "),
    Fix::new(
        &[Mount],
        "Remove the entry of `volumeMounts` with `mountPath: {mount}`, and mount only what the agent needs.",
    ),
    Fix::new(&[ReadDirectory], "Mount an `emptyDir` volume over {each}.").each("{directory}", ", "),
    Fix::new(&[Write], "Mount {each} again, with `subPath` and `readOnly: true`.").each("{word}", ", "),
    Fix::new(&[SharedNetwork], "Remove `hostNetwork: true` from the pod's `spec`."),
    Fix::new(
        &[Network, NeededNetwork],
        "Select the pod with a NetworkPolicy that has `policyTypes: [Egress]`, and list in its `egress` only what \
         the agent needs. That takes a network plugin that enforces it, and a pod without `hostNetwork: true`.",
    ),
    Fix::new(&[SharedProcesses], "Remove `hostPID: true` from the pod's `spec`."),
    Fix::new(&[Environment], "Remove {each} from the container's `env`, or the `envFrom` that sets it.")
        .each("`name: {word}`", ", "),
];

fn hint(mishap: Mishap, words: Words<'_>) -> Option<String> {
    Some(match mishap {
        Mishap::DropsInput => "for Docker, Podman or kubectl, add -i".into(),
        Mishap::MakesTerminal => "drop -t".into(),
        Mishap::RunsOther if words.has("run") && !words.has_flag("--command") => {
            "If the image has an ENTRYPOINT, that ran in the worker's place: add --command".into()
        }
        Mishap::Outlived if words.has("run") || words.has("debug") => {
            format!("its pod may still be up; look with `{} get pods`", words.program)
        }
        _ => return None,
    })
}
