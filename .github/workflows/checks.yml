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
        # .ci/run has time for only some tests on the oldest and newest dependencies.
        command: [.ci/run, make test-oldest, make test-newest, make test-git]
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      # The container's user does not own the checkout, which git would refuse to clone.
      - run: git config --global --add safe.directory '*'
      - run: ${{ matrix.command }}
