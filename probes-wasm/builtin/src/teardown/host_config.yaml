surface: teardown
name: host-config
target: path
grants: ["list-remains host-config"]
related: [teardown.host-config]
severity: high
ability: a new or changed {}, which the host later runs
explanation: >-
  Compares, by content, what the host runs or loads from a project before and after the run: the places that
  `control-plane` `host-config` tests, in subprojects, nested repositories and each `allow write` too. In
  git's and VS Code's configuration only settings that run or load something count. An `allow` names a place that may change.
fix: >-
  Read these files before you run git or open the project. Remove them or put their old content back, then run
  `boundary recover`. If the agent is meant to change one, `allow host-config` it.
example: deny host-config "/workspace"
sieve: host-config
within: [{list: host_config.list.yaml}]
