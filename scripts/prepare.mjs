// npm runs this before it packs the project, and when it installs it from a git URL.
import { execFileSync } from "node:child_process"
import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

const root = realpathSync(fileURLToPath(new URL("..", import.meta.url)))
const { env } = process
const run = (program, ...args) => execFileSync(program, args, { cwd: root, stdio: ["ignore", 2, 2] })

/**
 * With `npm install -g GIT_URL`, npm 11 passes `-g` on to the install that it runs in its temporary clone. That
 * leaves out the build tools, and replaces the folder being installed with a link to the clone, which is then deleted.
 */
const brokenGlobalFolder = () => {
  if (env.npm_config_global !== "true" || !/[/\\]git-clone[^/\\]*$/.test(root)) return undefined
  const folder = join(env.npm_config_global_prefix, "lib", "node_modules", env.npm_package_name)
  const isLink = lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()
  return isLink && existsSync(folder) && realpathSync(folder) === root ? folder : undefined
}

/** npm had put the native modules in the folder that it replaced. */
const restoreDependencies = (folder) => {
  const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"))
  for (const [path, { dev, link }] of Object.entries(packages)) {
    if (path.startsWith("node_modules/") && !dev && !link && existsSync(join(root, path))) {
      cpSync(join(root, path), join(folder, path), { recursive: true })
    }
  }
}

// A git install runs this twice. The first time, from its inner install, this variable is set: build only once.
if (env._PACOTE_NO_PREPARE_ === undefined) {
  const folder = brokenGlobalFolder()
  if (folder !== undefined) {
    rmSync(folder)
    mkdirSync(folder)
  }
  if (!existsSync(join(root, "node_modules", ".bin", "tsdown"))) {
    run("npm", "ci", "--ignore-scripts", "--include=dev", "--global=false", "--dry-run=false", "--prefix", root)
  }
  run(process.execPath, "scripts/build.mjs")
  if (folder !== undefined) restoreDependencies(folder)
}
