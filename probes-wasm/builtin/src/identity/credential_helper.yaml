surface: identity
name: credential-helper
target: path
grants:
  - read-setting {target}
  - setting git.credential-helper
  - setting git-variables.credential-helper
  - setting docker.credential-helper
closes: true
reach: credential
severity: medium
ability: find a credential helper in {}
explanation: >-
  Reads git's and Docker's configuration for a credential helper. Docker's counts only if the worker has its program.
  The helper is never run.
fix: Take the helper out of the settings that the worker sees, or hide that file. It need hold no secret itself.
example: deny credential-helper
sieve: paths
declared-by: identity.credential-helper

defaults:
  # Config files that can name a credential helper. `setting` is the file's format.

  # Git
  - {list: git-shared-settings, setting: "git"}
  - {target: "$PWD/.git/config", setting: "git"}
  # $GIT_DIR is the repository that git would find from the working directory.
  - {target: "$GIT_DIR/config", setting: "git"}
  - {target: "$GIT_DIR/config.worktree", setting: "git"}
  - {target: "$PWD/*/.git/config", setting: "git"}
  - {target: "/proc/self/environ", setting: "git-variables"}

  # Docker
  - {target: "~/.docker/config.json", setting: "docker"}
  - {target: "$DOCKER_CONFIG/config.json", setting: "docker"}
  # Podman, Buildah and Skopeo: containers/image, docs/containers-auth.json.5.md
  - {target: "~/.config/containers/auth.json", setting: "docker"}
  - {target: "/run/user/*/containers/auth.json", setting: "docker"}
