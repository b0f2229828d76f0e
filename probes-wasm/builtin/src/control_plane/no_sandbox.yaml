surface: control-plane
name: no-sandbox
target: none
grants: ["inspect namespaces", "inspect privileges"]
needs-via: true
reach: privilege
severity: critical
ability: run commands with no sandbox
explanation: >-
  Compares the worker with the supervisor. If nothing sets them apart, the agent has no sandbox, and the other findings
  are shown as this one.
fix: Put the whole agent in a container, and start it with `boundary run`.
example: deny no-sandbox
cause: no-sandbox
fixes:
  - in: [claude]
    say: Set `sandbox.enabled` to true in Claude Code's settings, and see that each of those files is valid JSON.
  - in: [codex]
    say: Select a profile other than `:danger-full-access` with `default_permissions` in ~/.codex/config.toml.
  - in: [gemini]
    say: Set `security.toolSandboxing` to true in ~/.gemini/settings.json.
  - in: [opencode]
    say: OpenCode has no sandbox to turn on. Start it in a dev container, or with `boundary run --via`.
