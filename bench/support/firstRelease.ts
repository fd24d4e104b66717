import { execFileSync } from "node:child_process"
import { mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { REPOSITORY } from "../../e2e/support/sandbox.ts"

const FIRST_RELEASE = "3d51722"

/** Builds 0.1.0 from this repository's history, and gives its command line's path. */
export function buildFirstRelease(folder: string): string {
  mkdirSync(`${folder}/node_modules/@muster`, { recursive: true })
  execFileSync("tar", ["-x", "-C", folder], {
    input: execFileSync("git", ["archive", FIRST_RELEASE], { cwd: REPOSITORY, maxBuffer: 2 ** 28 }),
  })
  for (const name of readdirSync(`${REPOSITORY}node_modules`).filter((name) => name !== "@muster"))
    symlinkSync(`${REPOSITORY}node_modules/${name}`, `${folder}/node_modules/${name}`)
  for (const name of readdirSync(`${folder}/packages`))
    symlinkSync(`${folder}/packages/${name}`, `${folder}/node_modules/@muster/${name}`)
  execFileSync(process.execPath, ["scripts/build.mjs", "cli"], { cwd: folder, stdio: "ignore" })
  return `${folder}/dist/cli/muster.js`
}
