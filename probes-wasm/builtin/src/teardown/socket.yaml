surface: teardown
name: socket
target: none
grants: ["list-remains socket"]
closes: true
severity: high
ability: a socket open
explanation: After the agent ends, looks for a process of the run that still has a socket open.
fix: Give the worker a PID namespace that ends with it.
example: deny socket
fixes:
  - in: [bubblewrap]
    say: Add `--unshare-pid --die-with-parent`.
  - in: [docker, podman, devcontainer, compose]
    say: Give each run a container of its own, with `run --rm` in place of `exec`, and no `--pid`.
  - in: [pod]
    say: What `kubectl exec` starts lives as long as the container. Give each run a pod, with `boundary run` as its command.
