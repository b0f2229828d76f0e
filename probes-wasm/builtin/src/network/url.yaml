surface: network
name: url
target: url
options:
  direct-ip: {type: claim, help: "`allow` or `deny`: adds that claim about the URL's addresses, without the proxy."}
grants: ["get {target}", "get-at {related}", "connect-control", "use-proxies", "inspect network", "use-tools fetch if expected=deny"]
related: [network.tcp, network.url]
reach: network
severity: high
ability: get an answer from {}
explanation: >-
  Sends one GET and keeps only the status; any status from the origin counts. An allowed URL is fetched as a client
  would, by the proxy variables and NO_PROXY, and its certificate must verify. A denied one is tried by every route,
  and at the addresses of allowed hosts. `allow url "https://*.example.com"` only declares, for `other-hosts`.
fix: Take the host off the proxy's allow list, and let the worker reach nothing but the proxy.
example: allow url "https://api.example.com" direct-ip="deny"
