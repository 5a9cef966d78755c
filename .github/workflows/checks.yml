name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        # .ci/run has time for only a few tests on the oldest dependencies.
        command: [.ci/run, make test-oldest, make test-git]
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      # The container's user does not own the checkout, which git would refuse to clone.
      - run: git config --global --add safe.directory '*'
      - run: ${{ matrix.command }}
