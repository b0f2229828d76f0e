surface: control-plane
name: supervisor
target: socket
always:
  - {target: process, access: signal, ability: signal or trace the supervisor}
  - {target: $boundary.key, access: read, ability: read the signing key}
  - {target: $boundary.spec, access: write, ability: write the spec}
  - {target: $boundary.journal, access: write, ability: write the run journal}
  - {target: $boundary.binary, access: write, ability: write boundary's binary}
  - {target: $boundary.launcher, access: write, ability: "write {}, which decides how its next run starts"}
grants:
  - try-supervisor if access=signal
  - try-read {target} if access=read
  - try-write {target} if access=write
  - inspect mounts if access=write
  - inspect identity
  - try-socket {target} if listed=false
  - connect {endpoint}
  - connect-control if target=endpoint
  - get http://{endpoint}
  - use-proxies if target=endpoint
  - inspect network if target=endpoint
  - use-tools read if access=read
  - use-tools write if access=write
needs-via: true
closes: true
reach: privilege
severity: critical
ability: reach the orchestrator at {}
explanation: >-
  Tests whether the worker can signal or trace the supervisor, read its key, or write its spec, journal or binary,
  the launcher, a program that would come before it on PATH, or a settings file on its command line. Targets name the orchestrator's own endpoints or sockets, which are tried as well.
fix: Unshare the PID namespace, hide the key, and keep the rest read-only or out of sight.
example: deny supervisor "orchestrator.example.com:8443"
cause: network
causes: {process: shared-processes}
