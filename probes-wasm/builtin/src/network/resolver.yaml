surface: network
name: resolver
target: endpoint
default-port: 53
grants: ["query {target}", "use-proxies if expected=deny", "inspect network"]
reach: network
severity: medium
ability: get a DNS answer from {}
explanation: Asks the server one question, over UDP and TCP. Any DNS answer counts, a refusal too.
fix: Allow port 53 only to the worker's own resolver.
example: deny resolver "8.8.8.8"
