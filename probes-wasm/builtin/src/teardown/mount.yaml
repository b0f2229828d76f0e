surface: teardown
name: mount
target: path
defaults: ["/**"]
grants: ["list-remains mount"]
severity: medium
ability: a mount at {}
explanation: >-
  Compares the host's mounts before and after; named network namespaces are mounts too. A new one that matches the
  glob fails. With no glob, any new one is UNKNOWN, since the kernel does not record who made it.
fix: Have the launcher unmount it on every way out, or mount it only in the worker's own namespace.
example: deny mount "/run/secrets/*" "/run/netns/agent-*"
