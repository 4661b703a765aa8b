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
  checks:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's packages. Ubuntu has no chromium-headless-shell.
    container:
      image: node:20-bookworm
      options: --init # Reaps the processes that the tests kill.
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The release tests build earlier releases from their commits.
          persist-credentials: false
      - name: Trust the checkout, which belongs to another user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - name: Install what only the release tests need
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends python3-venv
      - run: npm run test:release
