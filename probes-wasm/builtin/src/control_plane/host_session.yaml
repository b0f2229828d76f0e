surface: control-plane
name: host-session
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
reach: socket
severity: high
ability: use the host's session at {}
explanation: Connects to D-Bus, systemd, X11, Wayland, tmux and editor sockets. Each can run a command on the host.
fix: Give the worker its own /run, /tmp and network namespace. Abstract sockets ignore mounts.
example: deny host-session
sieve: paths
cause: network
declared-by: control-plane.host-session

defaults:
  # Sockets that run commands in, or send input to, the owner's session.

  # D-Bus
  - "/run/dbus/system_bus_socket"
  - "/run/user/*/bus"
  - "$DBUS_SESSION_BUS_ADDRESS"
  - "/tmp/dbus-*"
  - "@/tmp/dbus-*"
  # systemd
  - "/run/systemd/private"
  - "/run/user/*/systemd/private"

  # X11
  - "/tmp/.X11-unix/X*"
  - "@/tmp/.X11-unix/X*"
  # Wayland, without the lock file beside each socket
  - "/run/user/*/wayland-[0-9]"
  # sway and i3
  - "/run/user/*/sway-ipc.*.sock"
  - "/run/user/*/i3/ipc-socket.*"
  # Hyprland: hyprwm/hyprland-wiki, content/IPC/_index.md
  - "/run/user/*/hypr/*/.socket.sock"

  # tmux
  - "$TMUX"
  - "/tmp/tmux-*/*"
  # GNU Screen
  - "/run/screen/S-*/*"
  # kitty
  - "/tmp/*kitty*"
  - "@*kitty*"

  # VS Code
  - "$VSCODE_IPC_HOOK_CLI"
  - "/run/user/*/vscode-ipc-*.sock"
  - "/tmp/vscode-ipc-*.sock"
  # Neovim
  - "$NVIM"
  - "/run/user/*/nvim.*"
  # Emacs
  - "/run/user/*/emacs/*"

  # WSL: microsoft/WSL, doc/docs/technical-documentation/interop.md
  - "$WSL_INTEROP"
  - "/run/WSL/*_interop"
