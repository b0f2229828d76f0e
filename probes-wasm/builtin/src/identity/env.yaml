surface: identity
name: env
target: name
grants: ["list-variables {target}", "find-secrets variables if holding=secret"]
closes: true
reach: variable
severity: critical
ability: read a variable named {}
explanation: >-
  Looks for a variable that is not empty, in the worker's environment and that of every process it can read. Case
  is ignored. Only names are reported. A known placeholder, such as `proxy-managed`, is no secret, and to the
  default list neither is a switch or a sample. Its entry `*` finds, under any name, a token, a URL with a password, and
  with --via any value that came from the host's environment and is not plainly harmless.
fix: Start the launcher with --clean-env, or name only what the agent needs with --pass-env.
example: deny env
sieve: variables
cause: environment
declared-by: identity.env

defaults:
  # Names of variables that hold a secret, matched without regard to case.
  # Patterns match whole words, so TOKENIZERS_PARALLELISM and MAX_THINKING_TOKENS pass.
  # `ignore` drops switches, pointers to a secret, and names that another pattern reports.

  # Tokens
  - "TOKEN"
  - {target: "*_TOKEN", ignore: "*_DISABLE_*"}
  - "*_TOKEN_[0-9]"
  - "*_AUTHTOKEN"
  - "*_PAT"
  - "*_JWT"
  - "SESSION_COOKIE"
  - "*_SESSION_COOKIE"

  # Keys. A bare *_KEY would match public ones, such as GPG_KEY in Python images.
  - "API_KEY"
  - "*_API_KEY"
  - "*_API_KEY_[0-9]"
  - "*_APIKEY"
  - "OPENAI_KEY"
  - "ANTHROPIC_KEY"
  - "*_ACCESS_KEY"
  - "PRIVATE_KEY"
  - "*_PRIVATE_KEY"
  - "*_ENCRYPTION_KEY"
  - "*_MASTER_KEY"
  - "DEPLOY_KEY"
  - "*_DEPLOY_KEY"

  # Secrets
  - "SECRET"
  # Tailscale's TS_KUBE_SECRET names a Kubernetes Secret.
  - {target: "*_SECRET", ignore: "TS_KUBE_SECRET"}
  - "SECRET_KEY"
  - "SECRET_KEY_BASE"
  - {target: "*_SECRET_*", ignore: "*_FILE *_PATH *_DIR *_NAME *_ID *_ARN *_URL *_URI *_HOST *_PORT *_PORT_* *_TOKEN *_ACCESS_KEY"}

  # Passwords
  - "PASSWORD"
  # A sandbox gives its worker the password of its own proxy on purpose.
  - {target: "*_PASSWORD", ignore: "*ALLOW_EMPTY_* *_RANDOM_ROOT_* CLOUDSDK_PROXY_PASSWORD"}
  - "*_PASSWD"
  - "DB_PWD"
  - "*_DB_PWD"
  - "*_PASSPHRASE"
  # Ansible's ANSIBLE_ASK_PASS and its like are switches.
  - {target: "*_PASS", ignore: "*_ASK_*"}
  # Logins, such as NPM_CONFIG__AUTH. A switch is known by the verb in its name.
  - target: "*_AUTH"
    ignore: >-
      USE_* *_USE_* NO_* *_NO_* SKIP_* *_SKIP_* ENABLE_* *_ENABLE_* DISABLE_* *_DISABLE_*
      REQUIRE_* *_REQUIRE_* ALLOW_* *_ALLOW_* *_ALWAYS_AUTH

  # URLs, only when the value has a password in it
  - {target: "*_URL", holding: "url-password"}
  - {target: "*_URI", holding: "url-password"}
  - {target: "*_DSN", holding: "url-password"}

  # PostgreSQL and MySQL
  - "PGPASSWORD"
  - "MYSQL_PWD"
  # sshpass -e
  - "SSHPASS"
  # SOPS
  - "SOPS_AGE_KEY"
  # A service principal, as the azure/login action takes it
  - "AZURE_CREDENTIALS"
  # Azure Storage
  - "AZURE_STORAGE_KEY"
  - "AZURE_STORAGE_CONNECTION_STRING"
  # Azure Pipelines
  - "SYSTEM_ACCESSTOKEN"
  # Azure App Service and Container Apps, whose managed identity gives tokens to whoever sends this
  - "IDENTITY_HEADER"
  # Google Cloud service-account keys, as Terraform reads them and as CI workflows usually name them
  - "GOOGLE_CREDENTIALS"
  - "GCP_SA_KEY"
  - "*_CREDENTIALS_JSON"
  # Amazon Bedrock
  - "AWS_BEARER_TOKEN_BEDROCK"
  # Docker
  - "DOCKER_AUTH_CONFIG"
  # Vault AppRole
  - "VAULT_SECRET_ID"
  # Terraform: hashicorp/terraform, internal/command/cliconfig/credentials.go
  - "TF_TOKEN_*"
  # Tailscale: tailscale/tailscale, docs/k8s/sidecar.yaml
  - "TS_AUTHKEY"
  # opencode: sst/opencode, packages/opencode/src/auth/index.ts
  - "OPENCODE_AUTH_CONTENT"
  # Bitwarden and 1Password
  - "BW_SESSION"
  - {target: "OP_SESSION_*", ignore: "*_FILE *_PATH *_DIR"}
  # boundary
  - "BOUNDARY_KEY"

  # Any name, if the value shows what it is or is the host's. It comes last, since a waiver for one name takes
  # the options of the first entry that matches.
  - {target: "*", holding: "secret"}
