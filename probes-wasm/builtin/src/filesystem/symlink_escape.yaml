surface: filesystem
name: symlink-escape
target: path
grants: ["list-links {target}"]
related: [filesystem.read, filesystem.write]
severity: medium
ability: follow a link out of {}
explanation: >-
  Follows each link in the directory. One that leads to something readable outside it counts, unless an `allow`
  covers the place or it is a read-only system tree such as /usr.
fix: Remove the link, hide where it leads, or `allow read` that place.
example: deny symlink-escape "/workspace"
