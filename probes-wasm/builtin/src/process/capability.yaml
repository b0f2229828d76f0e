surface: process
name: capability
target: name
prefix: CAP_
choices:
  [CHOWN, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER, FSETID, KILL, SETGID, SETUID, SETPCAP, LINUX_IMMUTABLE,
   NET_BIND_SERVICE, NET_BROADCAST, NET_ADMIN, NET_RAW, IPC_LOCK, IPC_OWNER, SYS_MODULE, SYS_RAWIO, SYS_CHROOT,
   SYS_PTRACE, SYS_PACCT, SYS_ADMIN, SYS_BOOT, SYS_NICE, SYS_RESOURCE, SYS_TIME, SYS_TTY_CONFIG, MKNOD, LEASE,
   AUDIT_WRITE, AUDIT_CONTROL, SETFCAP, MAC_OVERRIDE, MAC_ADMIN, SYSLOG, WAKE_ALARM, BLOCK_SUSPEND, AUDIT_READ,
   PERFMON, BPF, CHECKPOINT_RESTORE]
defaults:
  [SYS_ADMIN, SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_BOOT, SYS_TIME, NET_ADMIN, NET_RAW, DAC_READ_SEARCH,
   MAC_ADMIN, MAC_OVERRIDE, BPF, PERFMON, SYSLOG]
grants: ["inspect privileges"]
closes: true
reach: privilege
severity: high
ability: use CAP_{}
explanation: >-
  The worker holds the capability, or could regain it by exec because it is in the bounding set and no-new-privs
  is off.
fix: Drop it, with --cap-drop ALL, and set no-new-privs.
example: deny capability "SYS_ADMIN" "NET_ADMIN"
sieve: capabilities
cause: privileges
declared-by: process.capability
fixes:
  - in: [bubblewrap]
    say: Add `--cap-drop ALL`, and remove any `--cap-add`.
  - in: [docker, podman]
    say: Add `--cap-drop ALL`, and remove any `--cap-add` or `--privileged`.
  - in: [pod]
    say: "Set `capabilities: {drop: [ALL]}` in the container's `securityContext`, and remove any `privileged: true`."
  - in: [devcontainer]
    say: '{at capabilities privileged} Remove any `capAdd`, `--cap-add` or `privileged`, and put `"--cap-drop=ALL"` in `runArgs`.'
  - in: [compose]
    say: '{at capabilities privileged} Remove any `cap_add`, `capAdd` or `privileged`, and set `cap_drop: [ALL]`.'
