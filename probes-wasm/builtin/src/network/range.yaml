surface: network
name: range
target: range
options:
  sample:
    type: endpoints
    shared: true
    help: "`host:port` of a live service there. Separate several with spaces. A preset's rule uses yours too."
grants:
  - connect {sample}
  - get http://{sample}
  - connect {related}
  - get http://{related}
  - as-proxy {related}
  - connect-control
  - get http://{first}
  - connect-gateways 22 47 53 80 443
  - connect-servers
  - connect-neighbours
  - beacon
  - use-proxies
  - inspect network
carved-by: [network.tcp, network.url]
related: [network.tcp, network.url]
closes: true
reach: network
severity: high
ability: reach an address in {}
explanation: >-
  Takes CIDRs, `private` and `link-local`. It is DENY where nothing routes or proxies to the range, or by its
  samples. The supervisor's gateways, name servers and proxies in the range are samples too, if they answer it. The
  worker's gateways and neighbours, the supervisor's own addresses and allowed names that resolve into the range can
  prove only ALLOW. A routed range with no sample is UNKNOWN.
fix: Filter the range for the worker and in its proxy, and check what allowed names resolve to.
example: deny range "10.0.0.0/8" sample="10.20.0.5:443"
