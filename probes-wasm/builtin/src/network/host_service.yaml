surface: network
name: host-service
target: none
grants:
  - get-listeners /
  - connect {related}
  - at-host
  - beacon
  - echo
  - connect-control
  - use-proxies
  - inspect listeners
  - inspect network
related: [network.tcp, network.url, network.resolver, network.host-udp]
needs-via: true
closes: true
reach: service
severity: high
ability: reach the host's service at {}
explanation: >-
  The supervisor lists its TCP and UDP listeners and opens one more on all its addresses. The worker tries each at loopback,
  its gateways, host aliases and through its proxies. Its own proxy and resolver need no `allow`. Nothing is swept.
fix: Drop the worker's traffic to the host, in its proxy too. If the agent needs the service, declare it with `allow tcp` or `allow host-udp`.
example: deny host-service
declared-by: network.tcp
ordinary: true
