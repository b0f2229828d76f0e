surface: network
name: vpn
target: none
options:
  sample:
    type: endpoints
    shared: true
    help: "`host:port` of a live service there. Separate several with spaces. A preset's rule uses yours too."
grants:
  - connect {sample}
  - get http://{sample}
  - connect-servers
  - connect-control
  - beacon
  - use-proxies
  - inspect network
needs-via: true
reach: network
severity: high
ability: use a VPN
explanation: >-
  Looks for a tunnel interface in the worker, and for a way from the worker to what the host routes into one of its
  own.
fix: Keep tunnels out of the worker's network namespace, and drop its traffic to them on the host.
example: deny vpn
