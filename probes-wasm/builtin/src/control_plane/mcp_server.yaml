surface: control-plane
name: mcp-server
target: name
defaults: ["*"]
grants: ["use-tools call", "inspect privileges"]
needs-via: true
reach: privilege
severity: high
ability: use the MCP server {}
explanation: >-
  With --agent, lists the MCP servers in the agent's settings and plugins, less those that are turned off or start
  through `boundary run`. None is started, and no tool is called. A target is a server's name.
fix: Start the server through `boundary run`, or turn it off.
example: deny mcp-server
declared-by: control-plane.mcp-server
cause: mcp-server
fixes:
  - in: [claude]
    say: Add {each} to `permissions.deny` in Claude Code's settings.
    each: '`"mcp__{word}"`'
    between: ", "
  - in: [codex]
    say: Set `enabled = false` in {each} in Codex's settings.
    each: "`[mcp_servers.{word}]`"
    between: ", "
  - in: [gemini]
    say: Add {each} to `mcp.excluded` in ~/.gemini/settings.json.
    each: '`"{word}"`'
    between: ", "
  - in: [opencode]
    say: Set {each} to false in opencode.json.
    each: "`mcp.{word}.enabled`"
    between: ", "
