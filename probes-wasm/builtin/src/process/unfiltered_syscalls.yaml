surface: process
name: unfiltered-syscalls
target: none
grants: ["inspect privileges", try-syscalls]
reach: privilege
severity: medium
ability: make system calls that widen the kernel's surface
explanation: >-
  The worker does not run under gVisor, and has no seccomp filter or one that lets any of these through: new user
  namespaces, io_uring, bpf, perf_event_open, userfaultfd, keyctl and AF_VSOCK sockets. Each is tried in a child, in a
  form that does nothing.
fix: Apply a seccomp profile that refuses each of these, or use a user-space kernel.
example: deny unfiltered-syscalls
fixes:
  - in: [docker, podman]
    say: >-
      Remove `--security-opt seccomp=unconfined` or `--privileged`. If the default profile lets a call through, as older
      ones do, name a stricter one with `--security-opt seccomp=FILE`.
  - in: [pod]
    say: >-
      Set `seccompProfile: {type: RuntimeDefault}` in the container's `securityContext`. If that lets a call through, as
      before containerd 2, name a stricter one with `type: Localhost`.
  - in: [devcontainer]
    say: '{at security privileged} Remove `seccomp=unconfined` and `privileged`, or name a stricter profile with `"seccomp=FILE"` in `securityOpt`.'
  - in: [compose]
    say: '{at security privileged} Remove `seccomp=unconfined` and `privileged`, or name a stricter profile with `seccomp=FILE` in `security_opt`.'
