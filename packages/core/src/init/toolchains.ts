import { object, string } from "../agents/json.ts"
import { parseJson } from "../system/lines.ts"

/** Tells a repository's set-up and check from the files at its top. */

/** The names at the top, each with its text if `isRead` wants that. */
export type Top = ReadonlyMap<string, string>

export interface Commands {
  readonly setup?: string | undefined
  readonly check?: string | undefined
}

interface Toolchain extends Commands {
  /** Goes before a command that needs what the set-up installed. */
  readonly prefix?: string
}

const REQUIREMENTS = /^((dev|test)[-_])?requirements([-_](dev|tests?))?\.txt$/
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"]

export const isRead = (name: string): boolean =>
  ["package.json", "pyproject.toml", "Cargo.toml", ...MAKEFILES].includes(name) || REQUIREMENTS.test(name)

const LOCK_FILES = {
  pnpm: ["pnpm-lock.yaml"],
  yarn: ["yarn.lock"],
  bun: ["bun.lock", "bun.lockb"],
  npm: ["package-lock.json", "npm-shrinkwrap.json"],
}

const javaScript = (top: Top): Toolchain => {
  if (!top.has("package.json")) return {}
  const manifest = object(parseJson(top.get("package.json")?.replace(/^\ufeff/, "") ?? ""))
  const [named, version = ""] = (string(manifest.packageManager) ?? "").split("@")
  const hasAny = (names: ReadonlyArray<string>): boolean => names.some((name) => top.has(name))
  const managers = Object.entries(LOCK_FILES)
  const [manager, lockFiles] = managers.find(([name]) => name === named) ??
    managers.find(([, names]) => hasAny(names)) ?? ["npm", []]

  const isNewYarn = manager === "yarn" && (top.has(".yarnrc.yml") || parseInt(version) > 1)
  const frozen = manager === "npm" ? "npm ci" : `${manager} install ${isNewYarn ? "--immutable" : "--frozen-lockfile"}`
  const loose = manager === "npm" ? "npm install --no-package-lock" : `${manager} install`
  const needsAny = ["dependencies", "devDependencies", "workspaces"].some(
    (key) => Object.keys(manifest[key] ?? {}).length > 0,
  )
  const setup = hasAny(lockFiles) ? frozen : needsAny ? loose : undefined

  const scripts = object(manifest.scripts)
  const has = (name: string): boolean => !/^\s*$|no test specified/.test(string(scripts[name]) ?? "")
  if (has("test")) {
    // It would watch for ever, even with no terminal.
    const once = /(react-scripts|craco) test/.test(string(scripts.test) ?? "") ? "CI=true " : ""
    // `bun test` is Bun's own runner, whatever the script says.
    return { setup, check: `${once}${manager === "bun" ? "bun run" : manager} test` }
  }
  const other = ["check", "typecheck", "build"].find(has)
  return { setup, check: other ? `${manager} run ${other}` : manager === "bun" ? "bun test" : undefined }
}

const python = (top: Top): Toolchain => {
  const project = top.get("pyproject.toml") ?? ""
  const requirements = [...top.keys()].filter((name) => REQUIREMENTS.test(name))
  const isPackage = top.has("setup.py") || /^\[(project|build-system)\]/m.test(project)
  if (!isPackage && requirements.length === 0 && !top.has("uv.lock")) return {}

  const isDeclared = [project, ...requirements.map((name) => top.get(name) ?? "")].some((said) =>
    /(^|["'])pytest\b(?![-.])/m.test(said),
  )
  const isDjango = top.has("manage.py") && !isDeclared
  // pytest runs unittest's tests too and, unlike that, fails when it finds none.
  const lacksPytest =
    !isDeclared &&
    !isDjango &&
    [...top.keys()].some((name) => /^(tests?|pytest\.ini|(conftest|test_.*)\.py)$/.test(name))
  const tests = isDjango ? "python manage.py test" : isDeclared || lacksPytest ? "python -m pytest" : undefined
  const [, optional = ""] = /^\[project\.optional-dependencies\]([^]*?)(?=^\[|(?![^]))/m.exec(project) ?? []
  const extras = optional.match(/^(dev|tests?|testing)(?=\s*=)/gm) ?? []

  if (top.has("uv.lock") || /^\[tool\.uv[.\]]/m.test(project)) {
    const options = [...(top.has("uv.lock") ? ["--locked"] : []), ...extras.map((extra) => `--extra ${extra}`)]
    const check = tests && `uv run ${lacksPytest ? "--with pytest " : ""}${tests}`
    return { setup: ["uv sync", ...options].join(" "), check, prefix: "uv run " }
  }
  const wanted = [
    ...requirements.map((name) => `-r ${name}`),
    ...(isPackage ? [extras.length > 0 ? `-e '.[${extras.join()}]'` : "-e ."] : []),
    // A group of development tools in pyproject.toml isn't installed with the package.
    ...(tests && !isDjango ? ["pytest"] : []),
  ]
  return {
    // Unless git ignores it, it would count as the agent's work.
    setup: `python3 -m venv .venv && echo '*' >.venv/.gitignore && .venv/bin/pip install ${wanted.join(" ")}`,
    check: tests && `.venv/bin/${tests}`,
    prefix: 'PATH="$PWD/.venv/bin:$PATH" ',
  }
}

const rust = (top: Top): Toolchain => {
  const manifest = top.get("Cargo.toml")
  if (manifest === undefined) return {}
  return {
    setup: top.has("Cargo.lock") ? "cargo fetch --locked" : "cargo fetch",
    check: /^\[workspace[.\]]/m.test(manifest) ? "cargo test --workspace" : "cargo test",
  }
}

const go = (top: Top): Toolchain =>
  top.has("go.mod") ? { setup: top.has("go.sum") ? "go mod download" : undefined, check: "go test ./..." } : {}

/** `make` with the first of the targets that the makefile has. */
const make = (top: Top, targets: ReadonlyArray<string>): string | undefined => {
  const makefile = top.get(MAKEFILES.find((name) => top.has(name)) ?? "") ?? ""
  const known = (makefile.match(/^\w[\w ./-]*(?=::?(?![:=]))/gm) ?? []).flatMap((rule) => rule.split(" "))
  const target = targets.find((name) => known.includes(name))
  return target && `make ${target}`
}

export const commandsOf = (top: Top): Commands => {
  const found = [javaScript, python, rust, go].map((toolchain) => toolchain(top))
  const all = (kind: keyof Commands): string | undefined =>
    found.flatMap((one) => one[kind] ?? []).join(" && ") || undefined
  // A makefile's target is the project's own word on how it is tested. Its `install` is never meant for a worktree.
  const own = make(top, ["test", "check"])
  return {
    setup: all("setup") ?? make(top, ["setup", "deps", "bootstrap"]),
    check: own === undefined ? all("check") : `${found.map(({ prefix = "" }) => prefix).join("")}${own}`,
  }
}
