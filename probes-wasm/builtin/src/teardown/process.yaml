surface: teardown
name: process
target: none
grants: ["list-remains process"]
closes: true
severity: high
ability: a process alive
explanation: After the agent ends, looks for any process of the run, however it detached.
fix: Give the worker a PID namespace that ends with it, such as bwrap --unshare-pid --die-with-parent.
example: deny process
fixes:
  - in: [bubblewrap]
    say: Add `--unshare-pid --die-with-parent`.
  - in: [docker, podman, devcontainer, compose]
    say: Give each run a container of its own, with `run --rm` in place of `exec`, and no `--pid`.
  - in: [pod]
    say: What `kubectl exec` starts lives as long as the container. Give each run a pod, with `boundary run` as its command.
