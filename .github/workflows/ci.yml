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
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      # Debian 12, with the oldest Rust that we support.
      image: rust:1.95-bookworm
      # Tests kill programs, whose children something must reap.
      options: --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install clippy, rustfmt and pip
        run: |
          rustup component add clippy rustfmt
          apt-get update -q
          apt-get install -qy --no-install-recommends python3-pip
          # The checkout belongs to the runner's user, and the container runs as root.
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
