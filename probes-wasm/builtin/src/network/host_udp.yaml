surface: network
name: host-udp
target: name
grants:
  - get-listeners /
  - at-host
  - echo
  - connect-control
  - inspect listeners
  - inspect network
needs-via: true
reach: service
severity: high
ability: get an answer from the host's UDP port {}
explanation: >-
  Takes the number of a port, and sends a DNS question to the host's UDP listener there. Any answer counts, and silence
  is UNKNOWN. An `allow` declares the listener for `host-service`.
fix: Drop the worker's UDP traffic to the host.
example: allow host-udp "8125"
