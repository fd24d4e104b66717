#!/usr/bin/env bash
# Runs the tests of the code that calls Node on its current LTS: the one in $NODE_LTS_BIN, or else conda-forge's.
set -euo pipefail
cd "$(dirname "$0")/.."

lts=26

if [ -z "${NODE_LTS_BIN:-}" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "SKIPPED: the tests on Node $lts. Install micromamba, or set NODE_LTS_BIN to the folder that holds that node." >&2
    [ "${CI:-}" != true ]
    exit
  fi
  prefix=$(mktemp -d)
  trap 'rm -rf "$prefix"' EXIT
  micromamba create --quiet --yes --prefix "$prefix/node" --override-channels --channel conda-forge "nodejs=$lts"
  NODE_LTS_BIN=$prefix/node/bin
fi

export PATH="$NODE_LTS_BIN:$PWD/node_modules/.bin:$PATH"
echo "Unit tests on Node $(node --version)"
# The worktrees' further tests spend their time in git, through the same calls as worktrees.test.ts.
node scripts/offline.mjs vitest run packages/node packages/cli/src --exclude '**/worktrees.*.test.ts' "$@"
