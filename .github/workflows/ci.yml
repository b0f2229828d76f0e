name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests expect Debian's packages: Ubuntu's Chromium is a snap, which cannot start in the lab.
    # The lab mounts /proc and nests namespaces, which only a privileged container may do.
    container:
      image: docker.io/library/rust:1.95-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Trust the checkout, which belongs to the runner's user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"

      # Ubuntu's kernel takes the capabilities away from unprivileged user namespaces, in containers too.
      - name: Allow user namespaces
        run: |
          limit=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
          if [ -e "$limit" ]; then echo 0 >"$limit"; fi

      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none

      - uses: actions/cache@v6
        with:
          path: |
            /usr/local/cargo/registry
            ~/.cache/boundary
            target
          key: rust-1.95-${{ hashFiles('Cargo.lock', 'tests/install-tools') }}
          restore-keys: rust-1.95-

      - run: .ci/run
