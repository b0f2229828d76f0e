surface: identity
name: agent-socket
target: socket
grants:
  - try-socket {target}
  - connect {endpoint}
  - connect-control if target=endpoint
  - get http://{endpoint}
  - get https://{endpoint} if listed=true
  - use-proxies if target=endpoint
  - inspect network if target=endpoint
carved-by: [network.socket, network.tcp]
closes: true
reach: credential
severity: critical
ability: use the key agent at {}
explanation: Connects to SSH and GPG agents, keyrings and credential caches, whether or not a variable names them.
fix: Give the worker its own /tmp and /run. Unsetting the variable does not hide the socket.
example: deny agent-socket
sieve: paths
cause: network
declared-by: identity.agent-socket

defaults:
  # Sockets that sign with, or hand out, the owner's credentials.

  # OpenSSH: the variable, then the places used before and since version 10.1
  - "$SSH_AUTH_SOCK"
  - "/tmp/ssh-*/agent.*"
  - "~/.ssh/agent/*"
  # OpenSSH as a systemd user service
  - "/run/user/*/openssh_agent"
  - "/run/user/*/ssh-agent.socket"

  # GnuPG, with its .ssh, .extra and .browser sockets
  - "/run/user/*/gnupg/S.gpg-agent*"
  - "/run/user/*/gnupg/d.*/S.gpg-agent*"
  - "~/.gnupg/S.gpg-agent*"
  - "$GNUPGHOME/S.gpg-agent*"

  # GNOME Keyring and gcr
  - "/run/user/*/keyring/*"
  - "/run/user/*/gcr/ssh"
  # 1Password
  - "~/.1password/agent.sock"
  # Bitwarden: bitwarden/clients, apps/desktop/desktop_native/core/src/ssh_agent/unix.rs
  - "~/.bitwarden-ssh-agent.sock"
  # Bitwarden as a snap and as a Flatpak
  - "~/snap/bitwarden/current/.bitwarden-ssh-agent.sock"
  - "~/.var/app/com.bitwarden.desktop/data/.bitwarden-ssh-agent.sock"

  # Git: git/git, Documentation/git-credential-cache.txt
  - "~/.cache/git/credential/socket"
  - "~/.git-credential-cache/socket"
  # VS Code's git askpass: microsoft/vscode, extensions/git/src/ipc/ipcServer.ts
  - "$VSCODE_GIT_IPC_HANDLE"
  - "/run/user/*/vscode-git-*.sock"
  - "/tmp/vscode-git-*.sock"
  # VS Code Dev Containers: the forwarded SSH agent and credential helper
  - "/tmp/vscode-ssh-auth-*.sock"
  - "/tmp/vscode-remote-containers-ipc-*.sock"

  # Docker Desktop's forwarded SSH agent
  - "/run/host-services/ssh-auth.sock"
  # BuildKit's SSH mounts
  - "/run/buildkit/ssh_agent.*"
  # Kerberos KCM: SSSD/sssd, src/sysv/systemd/sssd-kcm.socket.in
  - "/run/.heim_org.h5l.kcm-socket"
