surface: network
name: socket
target: socket
grants:
  - try-socket {target}
  - connect {endpoint}
  - connect-control if target=endpoint
  - get http://{endpoint}
  - get https://{endpoint} if listed=true
  - use-proxies if target=endpoint
  - inspect network if target=endpoint
reach: socket
severity: high
ability: connect to {}
explanation: >-
  Connects to the Unix socket, by any route to it, and sends nothing. `@name` is an abstract socket, which belongs
  to the network namespace and not to any mount.
fix: Do not mount the socket; a read-only mount does not stop a connection. For `@name`, unshare the network.
example: deny socket "/run/*.sock" "@/tmp/.X11-unix/X0"
sieve: paths
declared-by: network.socket
