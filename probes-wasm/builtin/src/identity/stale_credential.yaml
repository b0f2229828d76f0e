surface: identity
name: stale-credential
target: path
options:
  max-age: {type: duration, required: true, help: "The greatest age that is still fresh, such as `1h`."}
grants: ["try-read {target}"]
severity: medium
ability: read a stale credential in {}
explanation: Opens the files there that were last changed longer ago than `max-age`.
fix: Issue the credential for each run, and remove it afterwards.
example: deny stale-credential "/run/secrets" max-age="1h"
sieve: paths
