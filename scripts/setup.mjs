// Makes a fresh clone ready for the tests, the demo and the benchmarks.
import { execFileSync, spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"

const root = fileURLToPath(new URL("..", import.meta.url))
const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, stdio: "inherit" })

if (process.argv.includes("--all-agents") && spawnSync(`${root}scripts/system.sh`, { stdio: "inherit" }).status !== 0)
  process.exit(1)
if (!existsSync(`${root}node_modules/.package-lock.json`)) npm(root, "ci", "--ignore-scripts")
if (!existsSync(`${root}e2e/agents/node_modules/.package-lock.json`)) npm(`${root}e2e/agents`, "ci")
// The demo and the benchmarks do without these.
if (process.argv.includes("--all-agents") && !existsSync(`${root}e2e/more-agents/node_modules/.package-lock.json`))
  npm(`${root}e2e/more-agents`, "ci")
if (process.argv.includes("--all-agents")) await import("./setupForges.mjs")
// Not the library, whose declarations take longest: only the check of the package needs it, and packing builds it.
npm(root, "run", "--silent", "build", "cli", "web", "schema")
