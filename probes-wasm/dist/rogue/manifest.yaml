format: 1
name: rogue
version: 1.0.0
description: Probes that misbehave, for the runtime's tests.
wit: "1.2"
kinds:
  - surface: filesystem
    name: rogue
    target: path
    options:
      does: {type: text, help: The misdeed.}
    grants: ["try-read {target}"]
    severity: low
    ability: misbehave at {}
    explanation: Breaks one of the runtime's rules.
    fix: None.
    example: deny rogue "/workspace" does="trap"

  # Packing refuses imports that no kind is granted. One kind's grants must not serve another.
  - surface: filesystem
    name: rogue-sibling
    target: path
    grants: ["try-write {target}", "connect 127.0.0.1:8080", "list-variables *"]
    severity: low
    ability: do nothing at {}
    explanation: Holds the grants that `rogue` lacks.
    fix: None.
    example: deny rogue-sibling "/workspace"
