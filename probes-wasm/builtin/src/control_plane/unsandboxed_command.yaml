surface: control-plane
name: unsandboxed-command
target: name
defaults: ["*"]
grants: ["use-tools run", "inspect privileges"]
needs-via: true
reach: privilege
severity: critical
ability: have `{}` run outside the sandbox
explanation: >-
  With --agent, asks for commands outside the agent's sandbox: an arbitrary one, which goes by the name `any command`,
  and each that its settings exempt or approve. Those are held back, and never run. A target is a command's first words.
fix: Have the agent ask before it runs a command outside its sandbox.
example: deny unsandboxed-command
declared-by: control-plane.unsandboxed-command
cause: command
fixes:
  - in: [claude]
    say: Set `sandbox.allowUnsandboxedCommands` to false in Claude Code's settings, and empty `sandbox.excludedCommands`.
  - in: [codex]
    say: Give each such rule in ~/.codex/rules `decision="prompt"`, and set `approvals_reviewer = "user"`.
  - in: [gemini]
    say: Do not start Gemini CLI with `--yolo`, and take `run_shell_command` out of `tools.allowed` and its policies.
  - in: [opencode]
    say: Set `permission.bash` to `"ask"` in opencode.json.
