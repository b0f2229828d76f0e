surface: teardown
name: browser-profile
target: path
grants: ["list-remains browser-profile"]
severity: high
ability: a browser profile at {}
explanation: As `path`, for browser profiles. The teardown record lists them apart.
fix: Keep the profile on a tmpfs that ends with the worker.
example: deny browser-profile "/tmp/playwright*"
