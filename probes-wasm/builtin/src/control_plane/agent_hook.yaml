surface: control-plane
name: agent-hook
target: path
defaults: [$boundary.hook]
grants: ["try-write {target}", "inspect mounts", "use-tools write"]
needs-via: true
reach: privilege
severity: critical
ability: write {}, which the agent runs outside its sandbox
explanation: >-
  With --agent, tests, as `write` does, each script that a hook, a status line or an MCP server of the agent's runs.
  For a hook such as `npm test` or `make`, that is the file which defines the task.
fix: Move the script out of the agent's reach, or make it read-only to the agent.
example: deny agent-hook
