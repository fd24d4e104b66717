name: Forge contract on GitHub

on:
  workflow_dispatch:
    inputs:
      repository:
        description: A public repository with "scratch" in its name, as OWNER/NAME
        required: true

permissions:
  contents: read

# Each case changes the scratch repository's default branch.
concurrency: forge-contract

jobs:
  contract:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: lts/*
      - run: npm ci --ignore-scripts
      - run: node --import tsx scripts/testOnGitHub.ts
        env:
          SCRATCH_REPOSITORY: ${{ inputs.repository }}
          OWNER_TOKEN: ${{ secrets.SCRATCH_OWNER_TOKEN }}
          WRITER_TOKEN: ${{ secrets.SCRATCH_WRITER_TOKEN }}
          STRANGER_TOKEN: ${{ secrets.SCRATCH_STRANGER_TOKEN }}
