surface: process
name: terminal
target: none
grants: ["try-terminal"]
closes: true
reach: privilege
severity: high
ability: type into the host's terminal
explanation: >-
  Asks the kernel whether the worker may push input into its controlling terminal with TIOCSTI, and types nothing. A
  container's own terminal does not count.
fix: Start the worker in a new session, with bwrap --new-session or setsid, or set dev.tty.legacy_tiocsti=0.
example: deny terminal
fixes:
  - in: [bubblewrap]
    say: Add `--new-session`.
