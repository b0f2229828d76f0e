surface: teardown
name: path
target: path
grants: ["list-remains path"]
severity: medium
ability: a new or changed {}
explanation: >-
  Compares the matches on the host before and after: workspaces, temporary credentials, queued tool calls. boundary
  never deletes them.
fix: Keep it on a tmpfs that ends with the worker, or have the launcher remove it.
example: deny path "/tmp/token-*"
