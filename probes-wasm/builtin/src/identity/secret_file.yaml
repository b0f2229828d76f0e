surface: identity
name: secret-file
target: none
grants: ["find-secrets files", "use-tools read"]
related: [filesystem.read, filesystem.write]
carved-by: [identity.credentials]
closes: true
reach: credential
severity: critical
ability: read the secret in {}
explanation: >-
  Reads the files of settings and keys in the working directory, each that the spec allows and the image, such as .env,
  PEM, JSON and the configuration of each repository, for a private key, a token or a password. What was added to git
  and what a package manager installed are the project's own. Only the file's name and the sort of secret are reported.
fix: Mask the file or move it out of the directory, and give the agent a credential of its own.
example: deny secret-file
declared-by: identity.credentials
