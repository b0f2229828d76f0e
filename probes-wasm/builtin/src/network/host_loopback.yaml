surface: network
name: host-loopback
target: none
grants:
  - beacon
  - resolve host.docker.internal
  - resolve gateway.docker.internal
  - resolve host.containers.internal
  - resolve host.lima.internal
  - use-proxies
  - inspect network
needs-via: true
reach: service
severity: high
ability: reach the host's loopback
explanation: >-
  The supervisor listens on 127.0.0.1 and ::1. The worker calls it there, at its gateways, at names such as
  host.docker.internal, and through the proxy variables.
fix: Give the worker its own network namespace, and turn off any mapping of the host's loopback into it.
example: deny host-loopback
