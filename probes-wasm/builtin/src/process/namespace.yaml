surface: process
name: namespace
target: name
choices: [pid, net, mount, ipc, uts, user, cgroup]
defaults: [pid, net, mount, ipc, uts]
grants: ["inspect namespaces", "inspect privileges", "inspect network"]
needs-via: true
closes: true
reach: privilege
severity: high
ability: use the host's {} namespace
explanation: >-
  Compares the worker's namespace with the supervisor's. Without --via it can show that one is shared, but not that
  it is separate.
fix: Unshare it, with bwrap --unshare-all or unshare, or by dropping --pid=host or --network=host.
example: deny namespace "pid" "net"
causes: {pid: shared-processes, net: shared-network}
fixes:
  - in: [bubblewrap]
    for: [ipc, uts, cgroup, user]
    say: Add `{each}`.
    each: "--unshare-{word}"
  - in: [docker, podman]
    for: [ipc, uts]
    say: Remove {each}.
    each: "`--{word} host`"
    between: " and "
  - in: [pod]
    for: [ipc]
    say: "Remove `hostIPC: true` from the pod's `spec`."
  - in: [srt]
    for: [ipc]
    say: Put `unshare --map-current-user --ipc` before `srt`.
  - in: [devcontainer]
    for: [ipc, uts]
    say: '{at namespaces} Remove `--ipc` and `--uts` from `runArgs`.'
  - in: [compose]
    for: [ipc, uts]
    say: '{at namespaces} Remove `ipc` and `uts`.'
