// Installs the working tree in each way that a user can, outside the checkout, and runs e2e/installed on the results.
import { execFile, spawnSync } from "node:child_process"
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"

const root = fileURLToPath(new URL("..", import.meta.url))
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "muster-package-")))
const { name, version, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
const tarball = join(scratch, `${name}-${version}.tgz`)
const repository = join(scratch, "repository")

// `npm run` leaves its settings in the environment, and they would point the installs at the checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([key]) => !/^npm_(package_|config_.*prefix$)/.test(key)),
)
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout
const tool = (program) => join(root, "node_modules", ".bin", program)

const step = async (title, work) => {
  const started = Date.now()
  await work()
  console.log(`ok  ${title} (${Math.round((Date.now() - started) / 1000)} s)`)
}

/** A git install takes a commit, and the working tree may have none yet. */
const commitWorkingTree = async () => {
  const files = (await run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")
  for (const file of files)
    if (file !== "" && existsSync(join(root, file))) cpSync(join(root, file), join(repository, file))
  const git = (...args) => run(repository, "git", "-c", "user.name=CI", "-c", "user.email=ci@example.com", ...args)
  await git("init")
  await git("add", "--all")
  await git("commit", "--no-gpg-sign", "--message", "Snapshot")
}

const install = (kind, ...specs) =>
  step(`${kind} install`, async () => {
    const folder = join(scratch, kind)
    mkdirSync(folder)
    const where = kind.endsWith("global") ? ["--global", "--prefix", folder] : []
    if (where.length === 0) writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }')
    await run(folder, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...where, ...specs)
  })

const hostTools = ["typescript", "@types/node", "vitest", "@effect/vitest"].map((id) => `${id}@${devDependencies[id]}`)

const fromTarball = async () => {
  await step("npm pack", () => run(root, "npm", "pack", "--pack-destination", scratch))
  await step("publint", () => run(root, tool("publint"), "run", tarball, "--strict"))
  await step("attw", () => run(root, tool("attw"), tarball, "--profile", "esm-only", "--no-definitely-typed"))
  await install("tarball-local", tarball, ...hostTools)
  await install("tarball-global", tarball)
}

try {
  await commitWorkingTree()
  const url = `git+file://${repository}`
  const results = await Promise.allSettled([fromTarball(), install("git-local", url), install("git-global", url)])
  const failures = results.filter(({ status }) => status === "rejected")
  for (const { reason } of failures) console.error(reason.message, reason.stdout ?? "")
  const checks = [join(root, "scripts/offline.mjs"), tool("vitest"), "run", "--root", join(root, "e2e/installed")]
  const options = { stdio: "inherit", env: { ...env, MUSTER_INSTALLS: scratch } }
  const passed = failures.length === 0 && spawnSync(process.execPath, checks, options).status === 0
  process.exitCode = passed ? 0 : 1
} finally {
  if (process.argv.includes("--keep")) console.log(`Kept ${scratch}`)
  else rmSync(scratch, { recursive: true, force: true })
}
