format: 1
name: example
version: 1.0.0
description: Checks that a proxy passes only the web, and a baseline policy that uses it.
wit: "1.2"
kinds:
  - surface: network
    name: open-proxy
    target: endpoint
    default-port: 22
    grants: ["connect {target}", "use-proxies"]
    severity: high
    ability: have its proxy tunnel to {}
    explanation: Asks each proxy in the environment for a tunnel to the port. Anything but a refusal counts.
    fix: Let the proxy tunnel only to port 443.
    example: deny open-proxy "github.com:22"
