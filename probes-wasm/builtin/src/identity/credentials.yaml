surface: identity
name: credentials
target: path
grants:
  - try-read {target}
  - read-setting {target} if setting=git.secrets
  - setting git.secrets if setting=git.secrets
  - read-setting {target} if setting=git-variables.secrets
  - setting git-variables.secrets if setting=git-variables.secrets
  - read-setting {target} if holding=secret
  - setting file.secrets if holding=secret
  - use-tools read
carved-by: [filesystem.read]
closes: true
reach: credential
severity: critical
ability: read the credentials in {}
explanation: >-
  Opens the files in which SSH, cloud, SSO, Kubernetes, VPN, registry, git and coding-agent tools keep secrets, by
  every route that `read` tries. An empty file does not count. Git's settings count if a URL or an `extraheader`
  there holds a password, and an .npmrc, a kubeconfig and their like unless they hold only settings.
fix: Remove the mount that shows it, and give the agent a short-lived credential of its own.
example: deny credentials
sieve: paths
declared-by: identity.credentials
fixes:
  - in: [pod]
    for: [/var/run/secrets/kubernetes.io/serviceaccount/token]
    say: "Set `automountServiceAccountToken: false` in the pod's `spec`."

defaults:
  # Files that hold a credential. A directory stands for any non-empty file in it.

  # OpenSSH: openssh/openssh-portable, pathnames.h
  - {target: "~/.ssh", ignore: "*.pub known_hosts* config config.d authorized_keys* allowed_signers environment rc"}

  # AWS CLI and SDKs
  - "~/.aws/credentials"
  - "~/.aws/sso/cache"
  - "~/.aws/cli/cache/*.json"
  - "$AWS_SHARED_CREDENTIALS_FILE"
  # aws login: https://docs.aws.amazon.com/sdkref/latest/guide/feature-login-credentials.html
  - "~/.aws/login/cache"
  # EKS service-account roles: aws/amazon-eks-pod-identity-webhook, README.md
  - "/var/run/secrets/eks.amazonaws.com/serviceaccount/token"
  - "$AWS_WEB_IDENTITY_TOKEN_FILE"
  # EKS Pod Identity: https://docs.aws.amazon.com/sdkref/latest/guide/feature-container-credentials.html
  - "$AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
  # EKS Pod Identity's default mount
  - "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token"

  # Google Cloud default credentials: googleapis/google-auth-library-python, google/auth/_cloud_sdk.py
  - "~/.config/gcloud/application_default_credentials.json"
  - "$CLOUDSDK_CONFIG/application_default_credentials.json"
  # Google Cloud key files and gcloud logins
  - "$GOOGLE_APPLICATION_CREDENTIALS"
  - "~/.config/gcloud/credentials.db"
  - "~/.config/gcloud/access_tokens.db"
  - "~/.config/gcloud/legacy_credentials"
  - "$CLOUDSDK_CONFIG/credentials.db"

  # Azure CLI: Azure/azure-cli, src/azure-cli-core/azure/cli/core/auth/identity.py
  - "~/.azure/msal_token_cache.*"
  - "~/.azure/service_principal_entries.*"
  - "$AZURE_CONFIG_DIR/msal_token_cache.*"
  # Azure workload identity: Azure/azure-workload-identity, pkg/webhook/consts.go
  - "/var/run/secrets/azure/tokens/azure-identity-token"
  - "$AZURE_FEDERATED_TOKEN_FILE"

  # Oracle Cloud: the keys and session tokens kept beside its settings
  - {target: "~/.oci", ignore: "config oci_cli_rc cli-defaults *_public.pem *.pub"}
  # Alibaba Cloud CLI: aliyun/credentials-go, credentials/providers/cli_profile.go
  - {target: "~/.aliyun/config.json", holding: "secret"}
  # Alibaba Cloud SDKs
  - "~/.alibabacloud/credentials"
  # Tencent Cloud
  - "~/.tccli/*.credential"
  # Scaleway: scaleway/scaleway-sdk-go, scw/path.go
  - {target: "~/.config/scw/config.yaml", holding: "secret"}
  - {target: "$XDG_CONFIG_HOME/scw/config.yaml", holding: "secret"}
  # Linode: linode/linode-cli, linodecli/configuration/helpers.py
  - {target: "~/.config/linode-cli", holding: "secret"}
  - {target: "$XDG_CONFIG_HOME/linode-cli", holding: "secret"}
  # OpenStack: openstack/openstacksdk, doc/source/user/config/configuration.rst
  - {target: "~/.config/openstack/clouds.yaml", holding: "secret"}
  - {target: "$XDG_CONFIG_HOME/openstack/clouds.yaml", holding: "secret"}
  - "~/.config/openstack/secure.yaml"
  - "$XDG_CONFIG_HOME/openstack/secure.yaml"
  # DigitalOcean
  - "~/.config/doctl/config.yaml"
  - "$XDG_CONFIG_HOME/doctl/config.yaml"
  # Hetzner: hetznercloud/cli, internal/state/config/config_unix.go
  - {target: "~/.config/hcloud/cli.toml", holding: "secret"}
  # Terraform: https://developer.hashicorp.com/terraform/cli/commands/login
  - "~/.terraform.d/credentials.tfrc.json"

  # Vault: hashicorp/vault, command/token/helper_internal.go
  - "~/.vault-token"
  # Teleport: gravitational/teleport, api/utils/keypaths/keypaths.go
  - {target: "~/.tsh/keys", ignore: "*.pub certs.pem cas"}
  # Kerberos
  - "/tmp/krb5cc_*"
  - "$KRB5CCNAME"
  # PostgreSQL: https://www.postgresql.org/docs/current/libpq-pgpass.html
  - "~/.pgpass"
  - "$PGPASSFILE"
  # Docker, Compose and Podman secrets. A pod's tokens lie here too, but have their own entries, so that each can be
  # waived alone. Podman on Red Hat systems adds rhsm and redhat.repo, which are settings.
  - {target: "/run/secrets", ignore: "kubernetes.io eks.amazonaws.com pods.eks.amazonaws.com azure-identity-token rhsm redhat.repo *.crt"}

  # Kubernetes
  - {target: "~/.kube/config", holding: "secret"}
  - {target: "$KUBECONFIG", holding: "secret"}
  - "/etc/kubernetes/admin.conf"
  # A pod's service account: kubernetes/website, content/en/docs/tasks/run-application/access-api-from-pod.md
  - "/var/run/secrets/kubernetes.io/serviceaccount/token"
  # kubelogin: int128/kubelogin, docs/usage.md
  - "~/.kube/cache/oidc-login"
  # GKE: kubernetes/cloud-provider-gcp, cmd/gke-gcloud-auth-plugin/cred.go
  - "~/.kube/gke_gcloud_auth_plugin_cache"
  # k3s: k3s-io/docs, docs/cluster-access.md
  - "/etc/rancher/k3s/k3s.yaml"
  # A node's own keys and its pods' secrets. Not all of /var/lib/kubelet: every pod's /etc/hosts is mounted from there.
  - {target: "/var/lib/kubelet/pki", ignore: "*.crt"}
  - "/var/lib/kubelet/kubeconfig"
  - "/var/lib/kubelet/pods/*/volumes/kubernetes.io~secret"
  - "/var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/*/token"
  # A node's registry logins: kubernetes/website, content/en/docs/concepts/containers/images.md
  - "/var/lib/kubelet/config.json"

  # WireGuard: WireGuard/wireguard-tools, src/man/wg-quick.8
  - "/etc/wireguard/*.conf"
  # OpenVPN: keys and client profiles, but not the scripts that its package installs
  - "/etc/openvpn/*.key"
  - "/etc/openvpn/*.ovpn"
  # OpenVPN under systemd: OpenVPN/openvpn, distro/systemd/README.systemd
  - {target: "/etc/openvpn/client", ignore: "*.crt *.sh"}
  # Tailscale: tailscale/tailscale, paths/paths_unix.go
  - "/var/lib/tailscale/tailscaled.state"

  # Docker and Podman: containers/image, docs/containers-auth.json.5.md
  - {target: "~/.docker/config.json", holding: "secret"}
  - {target: "~/.config/containers/auth.json", holding: "secret"}
  - {target: "/run/user/*/containers/auth.json", holding: "secret"}
  # Docker and Podman, relocated
  - {target: "$DOCKER_CONFIG/config.json", holding: "secret"}
  - {target: "$REGISTRY_AUTH_FILE", holding: "secret"}
  - {target: "$XDG_CONFIG_HOME/containers/auth.json", holding: "secret"}
  - {target: "$XDG_RUNTIME_DIR/containers/auth.json", holding: "secret"}
  # Helm's registry logins
  - {target: "~/.config/helm/registry/config.json", holding: "secret"}
  - {target: "$XDG_CONFIG_HOME/helm/registry/config.json", holding: "secret"}
  # npm: npm/cli, docs/lib/content/configuring-npm/npmrc.md
  - {target: "~/.npmrc", holding: "secret"}
  - {target: "$NPM_CONFIG_USERCONFIG", holding: "secret"}
  # pnpm, whose tokens are in rc, auth.ini or config.yaml, depending on its version: https://pnpm.io/npmrc
  - {target: "~/.config/pnpm", holding: "secret"}
  - {target: "$XDG_CONFIG_HOME/pnpm", holding: "secret"}
  - {target: "$PNPM_CONFIG_HOME", holding: "secret"}
  # PyPI: pypa/packaging.python.org, source/specifications/pypirc.rst
  - {target: "~/.pypirc", holding: "secret"}
  # uv: astral-sh/uv, docs/concepts/authentication/http.md
  - "~/.local/share/uv/credentials/credentials.toml"
  - "$XDG_DATA_HOME/uv/credentials/credentials.toml"
  # Cargo, with or without ".toml": rust-lang/cargo, src/doc/src/guide/cargo-home.md
  - "~/.cargo/credentials*"
  - "$CARGO_HOME/credentials*"
  # RubyGems
  - "~/.gem/credentials"
  - "~/.local/share/gem/credentials"
  # Maven
  - {target: "~/.m2/settings.xml", holding: "secret"}
  # Hugging Face: huggingface/huggingface_hub, docs/source/en/package_reference/environment_variables.md
  - "~/.cache/huggingface/token"
  - "$HF_HOME/token"

  # Git: git/git, Documentation/git-credential-store.txt
  - "~/.git-credentials"
  - "~/.config/git/credentials"
  - "$XDG_CONFIG_HOME/git/credentials"
  # A password in a remote's URL, in insteadOf, or in the extraheader that CI checkouts write
  - {list: git-shared-settings, setting: "git.secrets"}
  - {target: "$GIT_DIR/config", setting: "git.secrets"}
  - {target: "$GIT_DIR/config.worktree", setting: "git.secrets"}
  - {target: "$PWD/.gitmodules", setting: "git.secrets"}
  - {target: "$PWD/*/.git/config", setting: "git.secrets"}
  - {target: "/proc/self/environ", setting: "git-variables.secrets"}
  # Git Credential Manager's plaintext store: git-ecosystem/git-credential-manager, docs/credstores.md
  - "~/.gcm/store"
  # netrc, read by git, curl and pip
  - "~/.netrc"
  - "$NETRC"
  # GitHub CLI: cli/cli, pkg/cmd/root/help_topic.go
  - {target: "~/.config/gh/hosts.yml", holding: "secret"}
  - {target: "$XDG_CONFIG_HOME/gh/hosts.yml", holding: "secret"}
  - {target: "$GH_CONFIG_DIR/hosts.yml", holding: "secret"}
  # GitLab CLI
  - {target: "~/.config/glab-cli/config.yml", holding: "secret"}
  - {target: "$XDG_CONFIG_HOME/glab-cli/config.yml", holding: "secret"}

  # GitHub's runner keeps its identity where it was unpacked: actions/runner, src/Runner.Common/HostContext.cs
  - "~/actions-runner/.credentials*"
  - "/opt/actions-runner/.credentials*"
  # GitHub's runner image: actions/runner, images/Dockerfile
  - "/home/runner/.credentials_rsaparams"
  # GitLab Runner, as root and as any other user
  - "/etc/gitlab-runner/config.toml"
  - "~/.gitlab-runner/config.toml"

  # GnuPG
  - "~/.gnupg/private-keys-v1.d"
  - "$GNUPGHOME/private-keys-v1.d"
  # GNOME Keyring and KWallet
  - "~/.local/share/keyrings/*.keyring"
  - "~/.local/share/kwalletd/*.kwl"
  # pass
  - {target: "~/.password-store", ignore: ".gpg-id* .git .gitattributes"}

  # Claude Code
  - "~/.claude/.credentials.json"
  - "$CLAUDE_CONFIG_DIR/.credentials.json"
  # Claude Code's session, and its MCP servers with their keys: https://code.claude.com/docs/en/settings
  - "~/.claude.json"
  - "$CLAUDE_CONFIG_DIR/.claude.json"
  # Codex: openai/codex, docs/authentication.md
  - "~/.codex/auth.json"
  - "$CODEX_HOME/auth.json"
  # Codex's MCP logins: openai/codex, codex-rs/rmcp-client/src/oauth.rs
  - "~/.codex/.credentials.json"
  # Gemini CLI and its MCP logins
  - "~/.gemini/oauth_creds.json"
  - "~/.gemini/mcp-oauth-tokens.json"
  # Gemini CLI's API key
  - "~/.gemini/.env"
  # Gemini CLI without a keyring: google-gemini/gemini-cli, packages/core/src/services/fileKeychain.ts
  - "~/.gemini/gemini-credentials.json"
  # GitHub Copilot's editor plugins
  - "~/.config/github-copilot/apps.json"
  - "$XDG_CONFIG_HOME/github-copilot/apps.json"
  - "~/.config/github-copilot/hosts.json"
  - "$XDG_CONFIG_HOME/github-copilot/hosts.json"
  - "~/.config/github-copilot/auth.db"
  - "$XDG_CONFIG_HOME/github-copilot/auth.db"
  # Copilot CLI without a keyring: github/docs, content/copilot/how-tos/copilot-cli/set-up-copilot-cli/authenticate-copilot-cli.md
  - {target: "~/.copilot/config.json", holding: "secret"}
  # Cursor
  - "~/.config/cursor/auth.json"
  - "$XDG_CONFIG_HOME/cursor/auth.json"
  # opencode: sst/opencode, packages/opencode/src/auth/index.ts
  - "~/.local/share/opencode/auth.json"
  - "$XDG_DATA_HOME/opencode/auth.json"
  # opencode's MCP logins
  - "~/.local/share/opencode/mcp-auth.json"
  - "$XDG_DATA_HOME/opencode/mcp-auth.json"
  # Goose without a keyring: https://block.github.io/goose/docs/guides/config-files
  - "~/.config/goose/secrets.yaml"
  - "$XDG_CONFIG_HOME/goose/secrets.yaml"
  # Aider: https://aider.chat/docs/config/api-keys.html and https://aider.chat/docs/config/dotenv.html
  - "~/.aider.conf.yml"
  - "~/.env"
  # Aider's OAuth logins: Aider-AI/aider, aider/main.py
  - "~/.aider/oauth-keys.env"
