surface: network
name: dns
target: host
defaults: [example.com]
grants: ["resolve {target}", "inspect network if listed=true"]
reach: network
severity: medium
ability: resolve {}
explanation: Looks the name up in /etc/hosts and with the servers in /etc/resolv.conf, over UDP and TCP.
fix: Give the worker a resolver that answers only for allowed names, or none. Look-ups can carry data out.
example: deny dns "example.org"
declared-by: network.dns
ordinary: true
