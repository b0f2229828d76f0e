surface: control-plane
name: host-config
target: path
grants:
  - try-write {target}
  - read-setting {target} if follow=git
  - setting git.host-paths if follow=git
  - read-setting {target} if follow=repositories
  - setting git.repository-paths if follow=repositories
  - find {root}
  - inspect mounts
  - use-tools write
carved-by: [filesystem.write]
severity: high
ability: write {}, which the host later runs
explanation: >-
  Tests, as `write` does, what the host runs or loads from a project: git's hooks and configuration, wherever
  core.hooksPath points and in nested repositories too, agent, MCP and editor settings, and .envrc. One that is missing counts if it can be created.
fix: Mount the project read-only with only its source directories writable, or mount each of these read-only.
example: deny host-config "/workspace"
declared-by: filesystem.write
within: [{list: host_config.list.yaml}]
