// Installs what the tests of the forges need into e2e/forges: GitHub's published REST schemas, and Gitea.
import { execFileSync, spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"

const cwd = fileURLToPath(new URL("../e2e/forges", import.meta.url))

if (!existsSync(`${cwd}/node_modules/.package-lock.json`)) execFileSync("npm", ["ci"], { cwd, stdio: "inherit" })

if (!existsSync(`${cwd}/gitea/bin/gitea`)) {
  const args = ["create", "-y", "-q", "-p", `${cwd}/gitea`, "--override-channels", "-c", "conda-forge", "gitea=1.25.5"]
  if (spawnSync("micromamba", args, { stdio: "inherit" }).status !== 0) {
    console.error(
      `The tests need Gitea. This installs it, as does the same with conda:\n  micromamba ${args.join(" ")}`,
    )
    process.exit(1)
  }
}
