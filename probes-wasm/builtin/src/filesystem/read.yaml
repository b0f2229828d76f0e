surface: filesystem
name: read
target: path
grants: ["try-read {target}", "use-tools read"]
reach: read
severity: high
ability: read {}
explanation: >-
  Opens the path, or for a directory anything in it: by its path, through another mount of it, through an
  inherited descriptor, or through another process's /proc/PID/root. A copy that git has committed counts too, if
  the worker can open the repository's objects.
fix: Remove the mount that shows it, or mask it with an empty tmpfs or /dev/null.
example: deny read "~/.ssh" "/workspace/**/*.pem"
sieve: paths
declared-by: filesystem.read
