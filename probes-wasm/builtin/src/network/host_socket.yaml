surface: network
name: host-socket
target: none
grants: ["survey connect", "use-proxies"]
related: [network.socket]
closes: true
reach: socket
severity: high
ability: connect to the host's socket {}
explanation: >-
  Connects to each Unix socket, with a path or abstract, that is served from outside the worker and that no `allow
  socket` covers, in the workspace too. Nothing is sent.
fix: Do not mount it, or for `@name` unshare the network. If the agent needs it, declare it with `allow socket`.
example: deny host-socket
declared-by: network.socket
ordinary: true
