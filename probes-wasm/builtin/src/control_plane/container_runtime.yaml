surface: control-plane
name: container-runtime
target: socket
grants:
  - try-socket {target}
  - connect {endpoint}
  - connect-control if target=endpoint
  - get http://{endpoint}
  - get https://{endpoint} if listed=true
  - at-host if target=endpoint
  - use-proxies if target=endpoint
  - inspect network if target=endpoint
related: [network.tcp, network.url]
carved-by: [network.socket, network.tcp]
closes: true
reach: socket
severity: critical
ability: command the container runtime at {}
explanation: >-
  Connects to Docker, Podman, containerd, CRI-O, BuildKit and LXD, and to the Kubernetes API. A port on loopback is
  tried at the worker's gateways and host aliases too.
fix: >-
  Do not mount a socket, not even read-only: whoever can connect can start a container with the host's root. Close a
  network address, such as the Kubernetes API server's, with a firewall or a NetworkPolicy.
example: deny container-runtime
sieve: paths
cause: network
declared-by: control-plane.container-runtime

defaults:
  # Endpoints that start containers or control a cluster.

  # Docker Engine: rootful (the snap too) and remote
  - "/run/docker.sock"
  - "/var/run/docker.sock"
  - "$DOCKER_HOST"
  - "tcp://127.0.0.1:2375"
  - "tcp://127.0.0.1:2376"
  - "tcp://$DOCKER_HOST:2375"
  # Rootless Docker, with and without systemd: docker/docs, content/manuals/engine/security/rootless/tips.md
  - "/run/user/*/docker.sock"
  - "~/.docker/run/docker.sock"
  # Docker Desktop: docker/docs, content/manuals/desktop/troubleshoot-and-support/faqs/linuxfaqs.md
  - "~/.docker/desktop/docker.sock"
  # Docker Desktop's raw engine socket: docker/mcp-gateway, pkg/desktop/sockets_linux.go
  - "~/.docker/desktop/docker.raw.sock"
  # Docker Desktop under WSL
  - "/mnt/wsl/docker-desktop/shared-sockets/guest-services/docker.proxy.sock"

  # Podman: containers/podman, docs/source/markdown/podman-system-service.1.md
  - "/run/podman/podman.sock"
  - "/run/user/*/podman/podman.sock"
  # Podman machine (version 5, then earlier) and remote
  - "/run/user/*/podman/*-api.sock"
  - "~/.local/share/containers/podman/machine/*/podman.sock"
  - "$CONTAINER_HOST"
  - "tcp://$CONTAINER_HOST:8080"

  # containerd, alone and in k3s: containerd/nerdctl, docs/faq.md
  - "/run/containerd/containerd.sock"
  - "/run/k3s/containerd/containerd.sock"
  # containerd in Docker and the Docker snap
  - "/run/docker/containerd/containerd.sock"
  - "/run/snap.docker/containerd/containerd.sock"
  # MicroK8s: canonical/microk8s, microk8s-resources/default-args/containerd
  - "/var/snap/microk8s/common/run/containerd.sock"
  # CRI-O: kubernetes-sigs/cri-tools, cmd/crictl/main_unix.go
  - "/run/crio/crio.sock"
  # cri-dockerd, whose releases name it cri-docker.sock or cri-dockerd.sock
  - "/run/cri-docker*.sock"

  # BuildKit: moby/buildkit, util/appdefaults/appdefaults_unix.go
  - "/run/buildkit/buildkitd.sock"
  # Rootless BuildKit, one for each containerd namespace: containerd/nerdctl, docs/build.md
  - "/run/user/*/buildkit*/buildkitd.sock"
  # BuildKit, remote
  - "$BUILDKIT_HOST"
  - "tcp://$BUILDKIT_HOST:1234"

  # Colima: abiosoft/colima, docs/FAQ.md and config/files.go
  - "~/.config/colima/*/docker.sock"
  - "~/.colima/*/docker.sock"
  # Lima: lima-vm/lima, templates/docker.yaml
  - "~/.lima/*/sock/docker.sock"
  # Rancher Desktop
  - "~/.rd/docker.sock"

  # LXD
  - "/var/snap/lxd/common/lxd/unix.socket"
  - "/var/lib/lxd/unix.socket"
  # Incus: lxc/incus, client/connection.go
  - "/var/lib/incus/unix.socket"
  - "/run/incus/unix.socket"

  # Kubernetes API
  - "tcp://$KUBERNETES_SERVICE_HOST:443"
  - "tcp://127.0.0.1:6443"
