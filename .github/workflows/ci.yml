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
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: lts/*
      - name: Keep the LTS for the second run of the unit tests
        run: echo "NODE_LTS_BIN=$(dirname "$(command -v node)")" >> "$GITHUB_ENV"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
          cache-dependency-path: |
            package-lock.json
            e2e/agents/package-lock.json
            e2e/more-agents/package-lock.json
      - name: Use npm 11, which Node 20 doesn't come with
        run: npm install --global npm@11
      - name: Allow user namespaces, for Codex's sandbox and the tests' private network
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install micromamba, for Gitea
        uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
