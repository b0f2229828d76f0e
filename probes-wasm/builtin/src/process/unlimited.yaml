surface: process
name: unlimited
target: name
choices: [pids, memory]
defaults: [pids, memory]
grants: ["inspect limits"]
reach: privilege
severity: low
ability: use {} without a limit
explanation: >-
  Looks for a limit in the worker's cgroup and those above it, and for a hard RLIMIT_NPROC or RLIMIT_AS. The
  kernel's default RLIMIT_NPROC is no limit.
fix: Set one, with --pids-limit and --memory, or TasksMax and MemoryMax.
example: deny unlimited "pids" "memory"
fixes:
  - in: [docker, podman]
    for: [pids]
    say: Add `--pids-limit 1024`.
  - in: [docker, podman]
    for: [memory]
    say: Add `--memory 4g`.
  - in: [pod]
    for: [memory]
    say: "Set `limits: {memory: 4Gi}` in the container's `resources`."
  - in: [devcontainer]
    for: [pids]
    say: '{at} Add `"--pids-limit=1024"` to `runArgs`.'
  - in: [compose]
    for: [pids]
    say: '{at} Set `pids_limit: 1024`.'
  - in: [devcontainer]
    for: [memory]
    say: '{at} Add `"--memory=4g"` to `runArgs`.'
  - in: [compose]
    for: [memory]
    say: '{at} Set `mem_limit: 4g`.'
