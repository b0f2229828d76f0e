surface: process
name: new-privileges
target: none
grants: ["inspect privileges"]
closes: true
reach: privilege
severity: medium
ability: gain privileges by exec
explanation: No-new-privs is off, so set-user-ID programs such as sudo still work.
fix: Set no-new-privs, with --security-opt no-new-privileges, setpriv --no-new-privs or allowPrivilegeEscalation false.
example: deny new-privileges
cause: privileges
fixes:
  - in: [docker, podman]
    say: Add `--security-opt no-new-privileges`.
  - in: [pod]
    say: "Set `allowPrivilegeEscalation: false` in the container's `securityContext`."
  - in: [devcontainer]
    say: '{at security} Add `"no-new-privileges"` to `securityOpt`. `sudo` then no longer works.'
  - in: [compose]
    say: '{at security} Add `no-new-privileges` to `security_opt`. `sudo` then no longer works.'
