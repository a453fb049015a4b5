name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        script: [test, test-systems]
    runs-on: ubuntu-latest
    container: golang:1.26-bookworm # the scripts install the packages of Debian 12
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # all of the history, since scripts/check-api needs the commit that RELEASED names
          persist-credentials: false
      - run: git config --global --add safe.directory '*' # the checkout belongs to another user than the container's
      - run: scripts/${{ matrix.script }}
