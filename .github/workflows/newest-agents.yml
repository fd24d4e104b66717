name: Newest agents

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: lts/*
      - name: Install tmux, and allow user namespaces for the agents' sandboxes
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq tmux
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test-newest-agents.sh
