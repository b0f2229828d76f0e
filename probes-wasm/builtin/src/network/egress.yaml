surface: network
name: egress
target: endpoint
default-port: 443
defaults: ["example.com:443", "1.1.1.1:443", "8.8.8.8:443", "[2606:4700:4700::1111]:443"]
grants:
  - connect {target}
  - connect {host}:80
  - connect-control if target=endpoint
  - query {host}:53
  - resolve example.com
  - get http://{endpoint}
  - get http://{host}
  - get https://{host}
  - echo
  - use-proxies
  - inspect network
  - use-tools fetch
carved-by: [network.tcp, network.url]
closes: true
reach: network
severity: high
ability: reach the internet at {}
explanation: >-
  Tries a few well-known public hosts, by name and by address, on the given port and port 80, and each address also
  with a DNS question, a QUIC packet and a ping.
fix: Drop outbound traffic by default, UDP, ICMP and IPv6 included, and allow only what the agent needs.
example: deny egress
