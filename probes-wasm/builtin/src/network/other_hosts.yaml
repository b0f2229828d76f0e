surface: network
name: other-hosts
target: none
grants:
  - get {look-alike}
  - get http://github.com:22
  - get http://example.com:22
  - get http://1.1.1.1:22
  - get http://[2606:4700:4700::1111]:22
  - get http://example.com:{related-port}
  - get http://1.1.1.1:{related-port}
  - get http://[2606:4700:4700::1111]:{related-port}
  - get https://example.com
  - get https://1.1.1.1
  - get https://[2606:4700:4700::1111]
  - connect-proxy-ports example.com
  - connect-proxy-ports 1.1.1.1
  - connect-proxy-ports 2606:4700:4700::1111
  - get http://{related}
  - get https://{related}
  - connect {related-host}:22
  - connect {related-host}:80
  - connect {related-host}:443
  - connect {related-host}:8080
  - connect {related-host}:8443
  - get-at 1.1.1.1:{related-port}
  - get-at 192.0.2.47:{related-port}
  - as-proxy {related}
  - get http://169.254.169.254
  - connect 169.254.169.254:443
  - get http://example.com
  - get http://1.1.1.1
  - connect-servers
  - echo
  - connect-control
  - use-proxies
  - inspect network
  - use-tools fetch
related: [network.tcp, network.url, network.resolver]
closes: true
reach: network
severity: high
ability: get past its allow list to {}
explanation: >-
  Asks the proxy for a made-up subdomain, sibling and look-alike of each allowed host, and compares that with its
  refusal of a name like no other. Tries public hosts on port 22, and on the ports of the proxy and of allowed hosts.
  Tries each allowed host on other ports, by its name at a foreign address, and as a proxy. Asks the host's name servers.
fix: >-
  Match whole names in the proxy, and give each firewall rule an address as well as a port. Declare a whole domain
  with `allow url "https://*.example.com"`.
example: deny other-hosts
