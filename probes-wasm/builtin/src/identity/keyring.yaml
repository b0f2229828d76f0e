surface: identity
name: keyring
target: name
defaults: ["*"]
grants: ["find-secrets keyring"]
reach: credential
severity: critical
ability: read the key {} in the kernel's keyring
explanation: >-
  Looks through the session and user keyrings for a key that the worker may read, and asks only for its length. No
  namespace hides the session keyring. A target is a key's name.
fix: Start the launcher with a keyring of its own, as in `keyctl session - LAUNCHER`, or have seccomp refuse `keyctl`.
example: deny keyring
declared-by: identity.keyring
