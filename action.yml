name: boundary
description: Checks that what a spec denies is out of reach, and fails the step on a violation or an UNKNOWN.
branding:
  icon: shield
  color: blue

inputs:
  spec:
    description: The spec to check.
    default: boundary.kdl
  via:
    description: The launcher of the sandbox to check. Without it, the job itself is checked.
  key:
    description: The key that signs the report, as PEM from a secret or as a path.
  report:
    description: Where to write the signed report.
  sarif:
    description: Where to write SARIF for code scanning.
  args:
    description: More arguments for `boundary check`, one a line and unquoted, such as `--var=workspace=/src`.
  binary:
    description: A boundary binary to use. Without it, a release's tag or commit brings its archive, and any other ref is compiled.

runs:
  using: composite
  # Inputs reach the scripts only as variables, so that none can become shell code.
  steps:
    - name: Install boundary
      if: inputs.binary == ''
      shell: bash
      # Away from the caller's toolchain file and cargo settings.
      working-directory: ${{ github.action_path }}
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: |
        root=$RUNNER_TEMP/boundary
        repository=$GITHUB_SERVER_URL/$ACTION_REPOSITORY
        tag=$ACTION_REF
        if [[ $ACTION_REF =~ ^[0-9a-f]{40}$ ]]; then
          tags=$(GIT_TERMINAL_PROMPT=0 timeout 120 git ls-remote --tags "$repository") || true
          if [[ $tags =~ $ACTION_REF.refs/tags/(v?[0-9]+\.[0-9]+\.[-.0-9a-z]+) ]]; then tag=${BASH_REMATCH[1]}; fi
        fi
        name=boundary-${tag#v}-$(uname -m)-linux
        download() {
          curl --fail --silent --show-error --location --retry 2 --max-time 120 --create-dirs --output "$root/$1" \
            "$repository/releases/download/$tag/$1"
        }
        if [[ $tag =~ ^v?[0-9]+\.[0-9]+\.[0-9]+ ]] && download "$name.tar.gz"; then
          checksum=$(cd "$root" && sha256sum "$name.tar.gz")
          if ! download SHA256SUMS || ! grep -qxF "$checksum" "$root/SHA256SUMS"; then
            echo "::error::$name.tar.gz is not vouched for by the SHA256SUMS of release $tag"
            exit 1
          fi
          mkdir -p "$root/bin"
          tar -xzf "$root/$name.tar.gz" -C "$root/bin" --strip-components=1 "$name/boundary"
        else
          echo "::notice::Building boundary, since '$ACTION_REF' gave no release for this machine. That takes minutes."
          # Static, so that it starts in whatever image the launcher runs.
          export RUSTFLAGS='-C target-feature=+crt-static -C relocation-model=static'
          cargo install --force --locked --path . --target "$(uname -m)-unknown-linux-gnu" --root "$root"
        fi

    - name: Check the boundary
      shell: bash
      env:
        INPUT_SPEC: ${{ inputs.spec }}
        INPUT_VIA: ${{ inputs.via }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BINARY: ${{ inputs.binary }}
        # Under this name and no other, boundary keeps it from the launcher.
        BOUNDARY_KEY: ${{ inputs.key || env.BOUNDARY_KEY }}
      run: |
        arguments=(--format=github "--output=markdown=$GITHUB_STEP_SUMMARY")
        [[ -z $INPUT_VIA ]] || arguments+=("--via=$INPUT_VIA")
        [[ -z $INPUT_REPORT ]] || arguments+=("--report=$INPUT_REPORT")
        [[ -z $INPUT_SARIF ]] || arguments+=("--output=sarif=$INPUT_SARIF")
        [[ -n $BOUNDARY_KEY ]] || unset BOUNDARY_KEY
        while read -r argument; do
          [[ -z $argument ]] || arguments+=("$argument")
        done <<<"$INPUT_ARGS"
        # The runner leaks pipes into each step. Passed on, they would fail `deny descriptor`.
        for link in /proc/self/fd/*; do
          descriptor=${link##*/}
          ((descriptor <= 2)) || exec {descriptor}>&-
        done
        # exec keeps the exit code, and leaves no shell behind with the key in its environment.
        exec "${INPUT_BINARY:-$RUNNER_TEMP/boundary/bin/boundary}" check "${arguments[@]}" -- "$INPUT_SPEC"
