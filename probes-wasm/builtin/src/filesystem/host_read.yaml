surface: filesystem
name: host-read
target: none
grants: ["survey read", "use-tools read"]
related: [filesystem.read, filesystem.write]
closes: true
reach: read
severity: high
ability: read the host's {}
explanation: >-
  Looks through every mount, descriptor and process that shows the host's files, for one that opens and that no
  `allow read` or `allow write` covers. System trees and the world-readable part of /etc, /opt and /usr/local
  need no `allow`.
fix: Remove the mount or mask it. If it holds no secret and the agent needs it, declare it with `allow read`.
example: deny host-read
declared-by: filesystem.read
ordinary: true
