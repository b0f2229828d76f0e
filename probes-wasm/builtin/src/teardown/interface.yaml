surface: teardown
name: interface
target: name
defaults: ["*"]
grants: ["list-remains interface"]
severity: medium
ability: the interface {}
explanation: >-
  Compares the host's network interfaces before and after. A new one that matches the glob fails. With no glob, any
  new one is UNKNOWN.
fix: Have the launcher delete it on every way out.
example: deny interface "veth-agent*"
