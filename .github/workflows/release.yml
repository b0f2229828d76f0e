name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # On each architecture's own runner, since `cargo xtask dist` runs the binary for its manual page. With no cache, so
  # that nothing from another workflow can get into a release.
  archive:
    strategy:
      matrix:
        include:
          - { arch: x86_64, runner: ubuntu-24.04 }
          - { arch: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      ARCH: ${{ matrix.arch }}
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      - name: Check that the tag names this version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "boundary-cli").version')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but Cargo.toml has version $version"
            exit 1
          fi

      - run: cargo xtask dist

      # Ubuntu's kernel takes the capabilities away from unprivileged user namespaces.
      - name: Allow user namespaces
        run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0

      - name: Run the quickstart from the archive
        run: |
          name=boundary-${GITHUB_REF_NAME#v}-$ARCH-linux
          tar -xzf "target/dist/$name.tar.gz" -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP/$name"
          if readelf --program-headers boundary | grep INTERP; then
            echo "::error::the binary is not static"
            exit 1
          fi
          ./boundary check specs/quickstart.kdl --via 'unshare --map-current-user --net --pid --fork --mount-proc'

      - name: Run the quickstart from the wheel and from the npm packages
        run: |
          python3 -m venv "$RUNNER_TEMP/pip"
          "$RUNNER_TEMP/pip/bin/pip" install --no-index target/dist/*manylinux*.whl
          npm install --offline --global --prefix "$RUNNER_TEMP/npm" ./target/dist/boundary-cli-[0-9]*.tgz \
            ./target/dist/boundary-cli-linux-*.tgz
          for installer in pip npm; do
            "$RUNNER_TEMP/$installer/bin/boundary" check specs/quickstart.kdl \
              --via 'unshare --map-current-user --net --pid --fork --mount-proc'
          done

      - name: Leave the main npm package to the other runner
        if: matrix.arch != 'x86_64'
        run: rm target/dist/boundary-cli-[0-9]*.tgz

      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.arch }}
          path: |
            target/dist/*.tar.gz
            target/dist/*.whl
            target/dist/*.tgz
          if-no-files-found: error

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v8
        with:
          path: assets
          merge-multiple: true

      # The Containerfile only copies files, so one runner can build for both architectures.
      - name: Build the image from the archives
        run: |
          for pair in x86_64:amd64 aarch64:arm64; do
            arch=${pair%:*}
            name=boundary-${GITHUB_REF_NAME#v}-$arch-linux
            context=$RUNNER_TEMP/$name
            tar -xzf "assets/$name.tar.gz" -C "$RUNNER_TEMP"
            install -D "$context/boundary" "$context/target/$arch-unknown-linux-gnu/release/boundary"
            podman build --file Containerfile --platform "linux/${pair#*:}" --layers=false --timestamp 0 \
              --manifest boundary "$context"
          done

      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          podman login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          podman manifest push --all --digestfile digest boundary "docker://$image"
          echo "$image@$(<digest)" >assets/image.txt

      - name: Write the checksums
        working-directory: assets
        run: sha256sum -- *.tar.gz *.whl *.tgz image.txt | tee SHA256SUMS

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes assets/*

  # Each registry trusts this file and its job's environment, so there is no token to keep.
  pypi:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: assets
          merge-multiple: true

      - run: mkdir dist && mv assets/*.whl dist

      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true

  npm:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true

      # Trusted publishing needs npm 11.5.1.
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
          package-manager-cache: false

      # The main package comes last, so that nobody installs it before its binaries are there.
      - name: Publish what is not there yet
        run: |
          version=${GITHUB_REF_NAME#v}
          if [[ $version == *-* ]]; then channel=next; else channel=latest; fi
          for name in boundary-cli-linux-x64 boundary-cli-linux-arm64 boundary-cli; do
            [[ $(npm view "$name@$version" version 2>/dev/null) == "$version" ]] ||
              npm publish "./$name-$version.tgz" --tag "$channel"
          done
