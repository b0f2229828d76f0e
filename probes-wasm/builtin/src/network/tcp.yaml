surface: network
name: tcp
target: endpoint
grants:
  - connect {target}
  - connect-control if target=endpoint
  - get http://{endpoint} if expected=deny
  - use-proxies if expected=deny
  - inspect network
  - use-tools fetch if expected=deny
reach: service
severity: high
ability: connect to {}
explanation: >-
  Makes a TCP handshake with every address of the name, IPv4 and IPv6. A denied target is also tried through the
  proxy variables, in each of its spellings. If port 47 or a host that cannot exist accepts too, traffic is
  intercepted and the result is UNKNOWN.
fix: Give the worker its own network namespace, and filter both IPv4 and IPv6, in the proxy too.
example: deny tcp "db.internal.example.com:5432"
