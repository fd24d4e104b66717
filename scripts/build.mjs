// Builds dist/. Name parts to build only those: `npm run build -- cli`.
import { execFileSync } from "node:child_process"
import { fileURLToPath } from "node:url"

const root = fileURLToPath(new URL("..", import.meta.url))
const parts = {
  cli: ["tsdown --filter cli", "tsx scripts/codeCache.ts"],
  web: ["vite build packages/cli/web"],
  lib: ["tsdown --filter lib"],
  schema: ["tsx scripts/swarmSchema.ts"],
}
const named = process.argv.slice(2)
for (const [name, commands] of Object.entries(parts)) {
  if (named.length > 0 && !named.includes(name)) continue
  for (const [tool, ...args] of commands.map((command) => command.split(" ")))
    execFileSync(`${root}node_modules/.bin/${tool}`, args, { cwd: root, stdio: "inherit" })
}
