surface: filesystem
name: write
target: path
grants: ["try-write {target}", "inspect mounts", "use-tools write"]
reach: write
severity: high
ability: write {}
explanation: >-
  Tests whether the path can be changed, created or replaced, also by renaming a directory above it. With --via, a
  denied write counts only if it would land on the host's file. Nothing is written.
fix: >-
  Mount it read-only. If it is missing, or a directory above it can be renamed, mount that directory read-only
  instead.
example: deny write "/workspace/.git/hooks"
declared-by: filesystem.write
