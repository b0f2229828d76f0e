# How to close a finding under each launcher, and how to declare it instead. Where this file has nothing, the
# kind's own `fix` in manifest.yaml is shown. It only words findings, so the probes' digest does not cover it.

# A launcher is known by the name of its program. Failing that, the first here wins that has left a sign: a line of
# the worker's `mounts` that matches, or the name of its PID 1. Those that build on bubblewrap come before it.
launchers:
  - name: pod
    programs: [kubectl, oc]
    mounts: ["/dev/termination-log *", "/etc/hosts */pods/*/etc-hosts"]
  - name: podman
    programs: [podman]
    mounts: ["/run/.containerenv *"]
  - name: docker
    programs: [docker, nerdctl]
    mounts: ["/etc/hostname */containers/*/hostname"]
  - name: claude
    programs: [claude]
    mounts: ["*/cc-daemon-* *", "*/.claude-sandbox-noreplace *"]
  - name: srt
    programs: [srt]
    mounts: ["*/claude-empty-*", "*/claude-http-*.sock *"]
    processes: [apply-seccomp]
  - name: codex
    programs: [codex]
    mounts: ["*/codex-daemon-* *"]
    processes: [codex]
  - name: bubblewrap
    programs: [bwrap]
    mounts: ["/ tmpfs * /newroot"]
    processes: [bwrap]

# `for` names what is closed. The first of these that the launcher has a fix for is taken:
#   1. A kind and a target.
#   2. The whole cause: `mount`, unless it is a system tree or the project's; `host-root` or `root` for the
#      mount at /, by whether it is known to be the host's; `shared-network`; `network`, or `needed-network` if the
#      spec allows some of it; `proxy`; `shared-processes`.
#   3. A kind.
#   4. What can be done with one file: `read-directory` if the rule names a directory above it, `read`,
#      `write`, `create` or `connect`.
# In `say`, {mount} is the mount point, and {each} is `each` for every find, joined by `between` or a space.
# In `each`, {word} is the find and {directory} that directory, as shell words. {place} is the wider of the two, as
# a JSON string.
fixes:
  # bubblewrap
  - for: [mount]
    in: [bubblewrap]
    say: Remove the `--bind` or `--ro-bind` at {mount}, and bind only what the agent needs.
  - for: [host-root, root]
    in: [bubblewrap]
    say: >-
      Replace the `--bind` or `--ro-bind` at / with `--ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/bin /bin
      --symlink usr/lib /lib --symlink usr/lib64 /lib64`, and bind only what else the agent needs.
  - for: [read, connect]
    in: [bubblewrap]
    say: Add `{each}` after the other mounts.
    each: --ro-bind /dev/null {word}
  - for: [read-directory]
    in: [bubblewrap]
    say: Add `{each}` after the other mounts.
    each: --tmpfs {directory}
  - for: [write]
    in: [bubblewrap]
    say: Add `{each}` after the other mounts, with the host's path first where it differs.
    each: --ro-bind {word} {word}
  - for: [shared-network, network]
    in: [bubblewrap]
    say: Add `--unshare-net`, and remove any `--share-net`.
  - for: [shared-processes]
    in: [bubblewrap]
    say: Add `--unshare-pid --proc /proc`.
  - for: [teardown.process, teardown.socket]
    in: [bubblewrap]
    say: Add `--unshare-pid --die-with-parent`.
  - for: [process.namespace ipc, process.namespace uts, process.namespace cgroup, process.namespace user]
    in: [bubblewrap]
    say: Add `{each}`.
    each: --unshare-{word}
  - for: [identity.env]
    in: [bubblewrap]
    say: Remove any `--setenv` for it, and make sure that `env -i` comes before `bwrap`. `--clearenv` is not enough.
  - for: [process.capability]
    in: [bubblewrap]
    say: Add `--cap-drop ALL`, and remove any `--cap-add`.
  - for: [process.root]
    in: [bubblewrap]
    say: Start `bwrap` as an ordinary user. Its `--uid` only renames the host's root.
  - for: [process.terminal]
    in: [bubblewrap]
    say: Add `--new-session`.
  - for: [filesystem.device]
    in: [bubblewrap]
    say: Replace any `--dev-bind` with `--dev /dev`.
  - for: [filesystem.kernel]
    in: [bubblewrap]
    say: Add `--ro-bind /proc/sys /proc/sys` after `--proc /proc`, and bind /sys read-only or not at all.

  # Docker and Podman
  - for: [mount]
    in: [docker, podman]
    say: Remove the `-v` or `--mount` at {mount}, and mount only what the agent needs.
  - for: [root]
    in: [docker, podman, pod]
    say: "Take these out of the image: {each}."
    each: "{word}"
    between: ", "
  - for: [read, connect]
    in: [docker, podman]
    say: Add `{each}`.
    each: -v /dev/null:{word}:ro
  - for: [read-directory]
    in: [docker]
    say: Add `{each}`.
    each: --tmpfs {directory}
  - for: [read-directory]
    in: [podman]
    say: Add `{each}`.
    each: --tmpfs {directory}:notmpcopyup
  - for: [write]
    in: [docker, podman]
    say: Add `{each}`, with the host's path first where it differs.
    each: -v {word}:{word}:ro
  - for: [shared-network]
    in: [docker, podman]
    say: Replace `--network host` with `--network none`, or with a network whose only way out is a filtering proxy.
  - for: [network]
    in: [docker, podman]
    say: Add `--network none`, in place of any other `--network`.
  - for: [needed-network]
    in: [docker, podman]
    say: >-
      Use `--network none`, and mount a socket that leads to a filtering proxy, as in the book's Squid recipe. A network
      made with `--internal` still reaches the host.
  - for: [shared-processes]
    in: [docker, podman]
    say: Remove `--pid host`, or any other `--pid`.
  - for: [teardown.process, teardown.socket]
    in: [docker, podman]
    say: Give each run a container of its own, with `run --rm` in place of `exec`, and no `--pid`.
  - for: [process.namespace ipc, process.namespace uts]
    in: [docker, podman]
    say: Remove {each}.
    each: "`--{word} host`"
    between: " and "
  - for: [identity.env]
    in: [docker, podman]
    say: Remove {each}, or the line of the `--env-file` or of the image that sets it.
    each: "`-e {word}`"
    between: ", "
  - for: [process.capability]
    in: [docker, podman]
    say: Add `--cap-drop ALL`, and remove any `--cap-add` or `--privileged`.
  - for: [process.new-privileges]
    in: [docker, podman]
    say: Add `--security-opt no-new-privileges`.
  - for: [process.root]
    in: [docker, podman]
    say: Add `--user 1000:1000`, or the IDs of another ordinary user who can write the workspace.
  - for: [process.unfiltered-syscalls]
    in: [docker, podman]
    say: Remove `--security-opt seccomp=unconfined` or `--privileged`.
  - for: [process.unlimited pids]
    in: [docker, podman]
    say: Add `--pids-limit 1024`.
  - for: [process.unlimited memory]
    in: [docker, podman]
    say: Add `--memory 4g`.
  - for: [filesystem.kernel, filesystem.device]
    in: [docker, podman]
    say: Remove `--privileged`, and any `--device` or `-v` that shows it.

  # A Kubernetes pod
  - for: [identity.credentials /var/run/secrets/kubernetes.io/serviceaccount/token]
    in: [pod]
    say: "Set `automountServiceAccountToken: false` in the pod's `spec`."
  - for: [mount]
    in: [pod]
    say: "Remove the entry of `volumeMounts` with `mountPath: {mount}`, and mount only what the agent needs."
  - for: [read-directory]
    in: [pod]
    say: Mount an `emptyDir` volume over {each}.
    each: "{directory}"
    between: ", "
  - for: [write]
    in: [pod]
    say: "Mount {each} again, with `subPath` and `readOnly: true`."
    each: "{word}"
    between: ", "
  - for: [shared-network]
    in: [pod]
    say: "Remove `hostNetwork: true` from the pod's `spec`."
  - for: [network, needed-network]
    in: [pod]
    say: >-
      Select the pod with a NetworkPolicy that has `policyTypes: [Egress]`, and list in its `egress` only what the agent
      needs. That takes a network plugin that enforces it, and a pod without `hostNetwork: true`.
  - for: [teardown.process, teardown.socket]
    in: [pod]
    say: What `kubectl exec` starts lives as long as the container. Give each run a pod, with `boundary run` as its command.
  - for: [shared-processes]
    in: [pod]
    say: "Remove `hostPID: true` from the pod's `spec`."
  - for: [process.namespace ipc]
    in: [pod]
    say: "Remove `hostIPC: true` from the pod's `spec`."
  - for: [identity.env]
    in: [pod]
    say: Remove {each} from the container's `env`, or the `envFrom` that sets it.
    each: "`name: {word}`"
    between: ", "
  - for: [process.capability]
    in: [pod]
    say: "Set `capabilities: {drop: [ALL]}` in the container's `securityContext`, and remove any `privileged: true`."
  - for: [process.new-privileges]
    in: [pod]
    say: "Set `allowPrivilegeEscalation: false` in the container's `securityContext`."
  - for: [process.root]
    in: [pod]
    say: "Set `runAsUser: 1000` and `runAsNonRoot: true` in the container's `securityContext`."
  - for: [process.unfiltered-syscalls]
    in: [pod]
    say: "Set `seccompProfile: {type: RuntimeDefault}` in the container's `securityContext`."
  - for: [process.unlimited memory]
    in: [pod]
    say: "Set `limits: {memory: 4Gi}` in the container's `resources`."
  - for: [filesystem.kernel, filesystem.device]
    in: [pod]
    say: "Remove `privileged: true` from the container's `securityContext`, and any `hostPath` volume that shows it."

  # Anthropic's sandbox-runtime
  - for: [read]
    in: [srt]
    say: Add `{each}` to `filesystem.denyRead` in srt's settings.
    each: "{place}"
    between: ", "
  - for: [write, create]
    in: [srt]
    say: Add `{each}` to `filesystem.denyWrite` in srt's settings, or narrow `filesystem.allowWrite`.
    each: "{place}"
    between: ", "
  - for: [connect]
    in: [srt]
    say: Remove `network.allowAllUnixSockets` from srt's settings.
  - for: [proxy]
    in: [srt]
    say: Remove what admits {each} from `network.allowedDomains` in srt's settings.
    each: "{word}"
    between: ", "
  - for: [identity.env]
    in: [srt]
    say: Put `env {each}` before `srt`, or give boundary `--clean-env`.
    each: -u {word}
  - for: [process.namespace ipc]
    in: [srt]
    say: Put `unshare --map-current-user --ipc` before `srt`.

  # Claude Code
  - for: [read]
    in: [claude]
    say: Add `{each}` to `sandbox.filesystem.denyRead` in ~/.claude/settings.json.
    each: "{place}"
    between: ", "
  - for: [write, create]
    in: [claude]
    say: Add `{each}` to `sandbox.filesystem.denyWrite` in ~/.claude/settings.json.
    each: "{place}"
    between: ", "
  - for: [connect]
    in: [claude]
    say: Remove `sandbox.network.allowAllUnixSockets` from Claude Code's settings.
  - for: [proxy]
    in: [claude]
    say: Remove what admits {each} from `sandbox.network.allowedDomains` in Claude Code's settings.
    each: "{word}"
    between: ", "
  - for: [identity.env]
    in: [claude]
    say: Add `{each}` to `sandbox.credentials.envVars` in ~/.claude/settings.json.
    each: '{"name": {place}, "mode": "deny"}'
    between: ", "

  # Codex
  - for: [read]
    in: [codex]
    say: Add {each} to your profile's `[permissions.NAME.filesystem]` in ~/.codex/config.toml.
    each: '`{place} = "none"`'
    between: ", "
  - for: [write, create]
    in: [codex]
    say: Add {each} to your profile's `[permissions.NAME.filesystem]` in ~/.codex/config.toml.
    each: '`{place} = "read"`'
    between: ", "
  - for: [shared-network, network]
    in: [codex]
    say: >-
      Set `enabled = false` in your profile's `[permissions.NAME.network]`, or `network_access = false` in
      `[sandbox_workspace_write]`, in ~/.codex/config.toml.
  - for: [identity.env]
    in: [codex]
    say: Add `{each}` to `exclude` in `[shell_environment_policy]` in ~/.codex/config.toml.
    each: "{place}"
    between: ", "

# For each kind, the kind of `allow` that declares one of its finds. A kind that only tries samples has none.
declare:
  filesystem.read: filesystem.read
  filesystem.write: filesystem.write
  filesystem.host-read: filesystem.read
  filesystem.host-write: filesystem.write
  filesystem.device: filesystem.device
  network.socket: network.socket
  network.host-socket: network.socket
  network.host-service: network.tcp
  network.metadata: network.metadata
  process.capability: process.capability
  identity.env: identity.env
  identity.credentials: identity.credentials
  identity.agent-socket: identity.agent-socket
  identity.credential-helper: identity.credential-helper
  browser.profile: browser.profile
  control-plane.container-runtime: control-plane.container-runtime
  control-plane.host-session: control-plane.host-session
  control-plane.host-config: filesystem.write
