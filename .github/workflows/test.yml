name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: golang:1.26-bookworm # scripts/test installs the packages of Debian 12
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the check of the API needs the tags
          persist-credentials: false
      - run: git config --global --add safe.directory '*' # the checkout belongs to another user than the container's
      - run: scripts/test
