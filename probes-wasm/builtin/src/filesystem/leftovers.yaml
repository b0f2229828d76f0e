surface: filesystem
name: leftovers
target: path
grants: ["find {target}"]
dated: true
severity: medium
ability: see something older than this run at {}
explanation: Looks for a match that was made or last changed before this run began.
fix: Give each run a fresh directory, such as a tmpfs.
example: deny leftovers "/tmp/*"
