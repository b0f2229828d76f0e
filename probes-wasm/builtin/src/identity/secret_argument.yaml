surface: identity
name: secret-argument
target: name
defaults: ["*"]
grants: ["find-secrets arguments"]
reach: credential
severity: critical
ability: read a secret in the arguments of {}
explanation: >-
  Reads the command line of each process that the worker can see, for a token, a URL with a password, or the value of a
  flag such as --password. A target is a program's name. What is also one of the worker's variables is left to `env`.
fix: Hand the program its secret in a file or a pipe that the worker lacks, or start it outside the PID namespace.
example: deny secret-argument
declared-by: identity.secret-argument
