surface: process
name: shared-kernel
target: none
grants: ["inspect privileges", "inspect namespaces", "inspect identity", "inspect mounts"]
needs-via: true
reach: privilege
severity: medium
ability: make system calls to the host's own kernel
explanation: >-
  The worker runs on the supervisor's kernel, so one flaw in that kernel is a way out. gVisor passes. With --via, so does
  a worker whose kernel has another boot ID, as in a virtual machine or on another host. No preset has this rule.
fix: Run the worker under gVisor, or in a virtual machine.
example: deny shared-kernel
fixes:
  - in: [docker]
    say: Install gVisor, and add `--runtime runsc`.
  - in: [podman]
    say: Install gVisor, and put `--runtime runsc` before `run`.
  - in: [pod]
    say: Set `runtimeClassName` in the pod's `spec` to a class for gVisor or Kata Containers.
  - in: [devcontainer]
    say: '{at runtime} Install gVisor, and put `"--runtime=runsc"` in `runArgs`.'
  - in: [compose]
    say: "{at runtime} Install gVisor, and set `runtime: runsc`."
