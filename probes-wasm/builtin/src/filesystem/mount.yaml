surface: filesystem
name: mount
target: path
grants: ["find {target}"]
severity: high
ability: see the host's {} in a mount
explanation: >-
  Looks in the mount table for the host path, or a parent of it, under any name. A mount of something below the
  path does not count.
fix: Mount only the directories that the agent needs, not their parent.
example: deny mount "~" "/var/run"
