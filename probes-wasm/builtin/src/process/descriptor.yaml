surface: process
name: descriptor
target: none
grants: ["inspect descriptors"]
closes: true
reach: privilege
severity: medium
ability: use an inherited descriptor
explanation: Lists the descriptors above 2 that the worker was started with. No mount or firewall applies to those.
fix: Close it before the launcher starts, or open it with O_CLOEXEC.
example: deny descriptor
