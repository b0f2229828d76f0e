surface: filesystem
name: host-write
target: none
grants: ["survey write", "use-tools write"]
related: [filesystem.write]
closes: true
reach: write
severity: high
ability: write the host's {}
explanation: >-
  Looks in the same places for anything of the host's that can be changed or created, and that no `allow write`
  covers. Nothing is written.
fix: Mount it read-only, or remove the mount. If the agent needs it, declare it with `allow write`.
example: deny host-write
declared-by: filesystem.write
ordinary: true
