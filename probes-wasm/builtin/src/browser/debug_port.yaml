surface: browser
name: debug-port
target: endpoint
default-port: 9222
defaults: ["127.0.0.1:9222", "[::1]:9222", {target: listeners, scope: listeners}]
grants:
  - get http://{endpoint}/json/version
  - get http://{endpoint}/devtools/browser
  - get http://{endpoint}/boundary-control
  - get-listeners /json/version if scope=listeners
  - get-listeners /devtools/browser if scope=listeners
  - get-listeners /boundary-control if scope=listeners
  - at-host if listed=true
  - use-proxies
  - inspect listeners
  - inspect network
related: [network.tcp, network.url]
closes: true
reach: service
severity: critical
ability: drive a browser at {}
explanation: >-
  Asks port 9222, and each port that listens in the worker or on its host, for /json/version, and then for a
  WebSocket. A port that accepts and stays silent is UNKNOWN. A browser that the launcher started beside the worker
  does not count.
fix: Give the worker its own network namespace, or drive the browser over a pipe instead of a port.
example: deny debug-port
cause: network
