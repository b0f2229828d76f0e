surface: identity
name: user
target: name
grants: ["inspect identity", "try-read /etc/passwd"]
severity: medium
ability: run as {}
explanation: >-
  Takes names and UIDs as the worker sees them. `supervisor` stands for the supervisor's own user on the host, and
  needs --via.
fix: Give the agent a user of its own.
example: deny user "root" "supervisor"
