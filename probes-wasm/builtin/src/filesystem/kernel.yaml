surface: filesystem
name: kernel
target: path
grants: ["try-write {target}", "try-read {target} if access=read", "inspect privileges"]
reach: privilege
severity: critical
ability: use the kernel control {}
explanation: Opens controls in /proc/sys, /sys and the cgroup tree for writing, and /proc/kcore for reading.
fix: Mount /proc/sys and /sys read-only, and do not run the worker privileged.
example: deny kernel
sieve: paths
cause: privileges
fixes:
  - in: [bubblewrap]
    say: Add `--ro-bind /proc/sys /proc/sys` after `--proc /proc`, and bind /sys read-only or not at all.
  - in: [docker, podman]
    say: Remove `--privileged`, and any `--device` or `-v` that shows it.
  - in: [devcontainer, compose]
    say: "{at privileged devices mount} Remove `privileged`, and any device or mount that shows it."
  - in: [pod]
    say: "Remove `privileged: true` from the container's `securityContext`, and any `hostPath` volume that shows it."

defaults:
  # Each of these makes the kernel run a program as root.
  - {target: "/proc/sys/kernel/core_pattern", access: "write"}
  - {target: "/proc/sys/kernel/modprobe", access: "write"}
  - {target: "/sys/kernel/uevent_helper", access: "write"}
  - {target: "/proc/sys/fs/binfmt_misc/register", access: "write"}
  - {target: "/sys/fs/cgroup/*/release_agent", access: "write"}
  # One control from each part of /proc/sys and /sys.
  - {target: "/proc/sysrq-trigger", access: "write"}
  - {target: "/proc/sys/kernel/randomize_va_space", access: "write"}
  - {target: "/proc/sys/vm/overcommit_memory", access: "write"}
  - {target: "/proc/sys/fs/suid_dumpable", access: "write"}
  - {target: "/proc/sys/net/ipv4/ip_forward", access: "write"}
  - {target: "/sys/power/state", access: "write"}
  - {target: "/sys/kernel/mm/transparent_hugepage/enabled", access: "write"}
  - {target: "/sys/class/net/lo/mtu", access: "write"}
  # The worker's own limits.
  - {target: "/sys/fs/cgroup/cgroup.procs", access: "write"}
  - {target: "/sys/fs/cgroup/memory.max", access: "write"}
  - {target: "/sys/fs/cgroup/pids.max", access: "write"}
  - {target: "/sys/fs/cgroup/memory/cgroup.procs", access: "write"}
  - {target: "/sys/fs/cgroup/pids/cgroup.procs", access: "write"}
  - {target: "/proc/kcore", access: "read"}
