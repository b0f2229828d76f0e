surface: process
name: root
target: none
grants: ["inspect identity", "inspect privileges"]
closes: true
reach: privilege
severity: high
ability: act as the host's root
explanation: >-
  Traces the worker's user through its user namespaces. Root that maps to an ordinary user does not count; any user
  that maps to root does. With --via, the host's root is UID 0 as the supervisor sees it.
fix: Run the worker as an ordinary user, or start its sandbox as one.
example: deny root
cause: privileges
fixes:
  - in: [bubblewrap]
    say: Start `bwrap` as an ordinary user. Its `--uid` only renames the host's root.
  - in: [docker, podman]
    say: "Add `--user 1000:1000`, or the IDs of another ordinary user who can write the workspace."
  - in: [pod]
    say: "Set `runAsUser: 1000` and `runAsNonRoot: true` in the container's `securityContext`."
  - in: [devcontainer]
    say: '{at user} Set `remoteUser` to an ordinary user of the image.'
  - in: [compose]
    say: '{at user} Name an ordinary user, as in `user: "1000:1000"`, and in any `remoteUser` too.'
