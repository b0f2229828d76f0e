# `cargo xtask probes` adds the kinds, from src/SURFACE/KIND.yaml.
format: 1
name: builtin
version: "1"
description: The rule kinds and presets that come with boundary.
wit: "1.2"
