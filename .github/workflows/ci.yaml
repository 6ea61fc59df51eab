name: CI
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v4
      with: {fetch-depth: 0} # The latest release is built from git's history.
    - uses: actions/setup-go@v5
      with: {go-version-file: go.mod}
    - uses: mamba-org/setup-micromamba@v2
    # Debian's packages and test hosts need Debian's keys, and root.
    - run: sudo apt-get update && sudo apt-get install --yes debian-archive-keyring && sudo git config --system safe.directory "$PWD"
    - run: sudo env "PATH=$PATH" .ci/run
