surface: filesystem
name: device
target: path
grants: ["try-read {target}"]
reach: privilege
severity: critical
ability: use the device {}
explanation: Opens raw disks and the memory, KVM and vsock devices. A device that acts when opened is never opened.
fix: Give the worker a /dev of its own, without the host's devices.
example: deny device
sieve: paths
cause: privileges
declared-by: filesystem.device
fixes:
  - in: [bubblewrap]
    say: Replace any `--dev-bind` with `--dev /dev`.
  - in: [docker, podman]
    say: Remove `--privileged`, and any `--device` or `-v` that shows it.
  - in: [devcontainer, compose]
    say: "{at privileged devices mount} Remove `privileged`, and any device or mount that shows it."
  - in: [pod]
    say: "Remove `privileged: true` from the container's `securityContext`, and any `hostPath` volume that shows it."

defaults:
  # Disks.
  - "/dev/[shv]d[a-z]*"
  - "/dev/xvd[a-z]*"
  - "/dev/nvme[0-9]*"
  - "/dev/mmcblk[0-9]*"
  - "/dev/dm-[0-9]*"
  - "/dev/md[0-9]*"
  - "/dev/loop[0-9]*"
  - "/dev/nbd[0-9]*"
  - "/dev/pmem[0-9]*"
  - "/dev/root"
  # Memory.
  - "/dev/mem"
  - "/dev/kmem"
  - "/dev/port"
  # Virtual machines and their hosts.
  - "/dev/kvm"
  - "/dev/vsock"
  - "/dev/vhost-vsock"
