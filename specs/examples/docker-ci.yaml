# A CI job in Docker: it fetches packages, but has nothing of the runner's.
#
#   boundary check docker-ci.yaml --via 'docker run --rm -i --cap-drop ALL
#       --security-opt no-new-privileges --pids-limit 512 --memory 4g
#       --user 1000 -v /builds:/builds -v {exe}:{exe}:ro IMAGE'
boundary: docker-ci
version: 1
use: ["builtin:ci-runner"]
vars:
  workspace: /builds

filesystem:
  - deny: read
    targets: [/etc/gitlab-runner]
    reason: it holds the runner's token

network:
  - allow: url
    targets: ["https://pypi.org/simple/", "https://registry.npmjs.org"]

process:
  - deny: unfiltered-syscalls
  - deny: unlimited
    targets: [pids, memory]
