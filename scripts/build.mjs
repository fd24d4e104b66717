// Builds dist/. Name parts to build only those: `npm run build -- cli`.
import { execFileSync } from "node:child_process"
import { fileURLToPath } from "node:url"

const root = fileURLToPath(new URL("..", import.meta.url))
const parts = {
  cli: ["tsdown", "--filter", "cli"],
  web: ["vite", "build", "packages/cli/web"],
  lib: ["tsdown", "--filter", "lib"],
  schema: ["tsx", "scripts/swarmSchema.ts"],
}
const named = process.argv.slice(2)
for (const [name, [tool, ...args]] of Object.entries(parts)) {
  if (named.length === 0 || named.includes(name)) {
    execFileSync(`${root}node_modules/.bin/${tool}`, args, { cwd: root, stdio: "inherit" })
  }
}
