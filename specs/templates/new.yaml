# What the agent's sandbox must allow and deny. `boundary explain` lists every kind of rule.
boundary: my-agent
version: 1

# `boundary explain PRESET` shows what this brings in.
use: ["PRESET"]

# An allow is a claim too: it fails if the agent cannot get there.
# network:
#   - allow: url
#     targets: ["https://api.example.com"]

# A narrower allow carves an exception out of the preset's deny.
# identity:
#   - allow: env
#     targets: [ANTHROPIC_API_KEY]
