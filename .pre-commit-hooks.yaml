# Both match boundary.kdl and NAME.boundary.kdl, or the same in YAML, but not a workflow of that name.
# Set `files` for other names.
- id: boundary-lint
  name: boundary lint
  description: Finds mistakes in boundary specs, without probing. Installs this version's wheel with pip on first use.
  entry: boundary lint
  language: python
  files: '^(?!\.github/workflows/)(.*[/.])?boundary\.(kdl|ya?ml)$'

- id: boundary-lint-system
  name: boundary lint
  description: Finds mistakes in boundary specs, without probing. Uses the boundary on PATH.
  entry: boundary lint
  language: system
  files: '^(?!\.github/workflows/)(.*[/.])?boundary\.(kdl|ya?ml)$'
