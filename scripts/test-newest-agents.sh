#!/usr/bin/env bash
# Runs the conformance suite on each agent's newest release, then puts the pinned ones back.
set -euo pipefail
cd "$(dirname "$0")/.."

folders=(e2e/agents e2e/more-agents)
node scripts/setup.mjs --all-agents
trap 'for folder in "${folders[@]}"; do npm ci --prefix "$folder"; done' EXIT

for folder in "${folders[@]}"; do
  mapfile -t newest < <(node -p "Object.keys(require('./$folder/package.json').dependencies).map((name) => name + '@latest').join('\n')")
  npm install --no-save --prefix "$folder" "${newest[@]}"
  # It exits 1 when a version isn't the pinned one, which is the point here.
  npm ls --prefix "$folder" 2>/dev/null || true
done

CI=true node scripts/offline.mjs npx vitest run e2e/conformance/ "$@"
