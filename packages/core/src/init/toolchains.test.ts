import { expect, test } from "vitest"
import { commandsOf } from "./toolchains.ts"

const manifest = (fields = {}) =>
  JSON.stringify({ scripts: { test: "vitest" }, devDependencies: { a: "1" }, ...fields })
const js = (lock, fields?) => ({ "package.json": manifest(fields), [lock]: "" })
const venv = "python3 -m venv .venv && echo '*' >.venv/.gitignore && .venv/bin/pip install"
const project = '[project]\nname = "a"\n'
const withExtra = `${project}[project.optional-dependencies]\r\ndocs = ["x"]\r\ndev = [\r\n  "pytest>=8",\r\n]\r\n[tool.x]\ntest = 1\n`

test.each([
  ["npm", js("package-lock.json"), "npm ci", "npm test"],
  ["npm with no lock file", js("README.md"), "npm install --no-package-lock", "npm test"],
  ["nothing to install", js("README.md", { devDependencies: {} }), undefined, "npm test"],
  [
    "a manifest with a byte order mark",
    { "package.json": `\ufeff${manifest()}`, "package-lock.json": "" },
    "npm ci",
    "npm test",
  ],
  ["a broken manifest", { "package.json": "{" }, undefined, undefined],
  [
    "npm's placeholder",
    js("package-lock.json", { scripts: { test: 'echo "Error: no test specified" && exit 1', build: "tsc" } }),
    "npm ci",
    "npm run build",
  ],
  [
    "a runner that would watch",
    js("package-lock.json", { scripts: { test: "react-scripts test" } }),
    "npm ci",
    "CI=true npm test",
  ],
  ["pnpm", js("pnpm-lock.yaml"), "pnpm install --frozen-lockfile", "pnpm test"],
  ["yarn 1", js("yarn.lock"), "yarn install --frozen-lockfile", "yarn test"],
  [
    "the named manager, beside a stale lock file",
    { ...js("yarn.lock", { packageManager: "yarn@4.1.0" }), "pnpm-lock.yaml": "" },
    "yarn install --immutable",
    "yarn test",
  ],
  ["bun", js("bun.lock"), "bun install --frozen-lockfile", "bun run test"],
  ["uv", { "pyproject.toml": withExtra, "uv.lock": "" }, "uv sync --locked --extra dev", "uv run python -m pytest"],
  [
    "uv without pytest",
    { "pyproject.toml": project, "uv.lock": "", tests: "" },
    "uv sync --locked",
    "uv run --with pytest python -m pytest",
  ],
  [
    "pip",
    { "requirements.txt": "flask\n", "requirements-dev.txt": "pytest\n" },
    `${venv} -r requirements.txt -r requirements-dev.txt pytest`,
    ".venv/bin/python -m pytest",
  ],
  ["a package for pip", { "pyproject.toml": withExtra }, `${venv} -e '.[dev]' pytest`, ".venv/bin/python -m pytest"],
  [
    "Django",
    { "requirements.txt": "django\n", "manage.py": "" },
    `${venv} -r requirements.txt`,
    ".venv/bin/python manage.py test",
  ],
  ["a linter's settings alone", { "pyproject.toml": "[tool.ruff]\n", tests: "" }, undefined, undefined],
  ["Cargo", { "Cargo.toml": "[workspace]\n", "Cargo.lock": "" }, "cargo fetch --locked", "cargo test --workspace"],
  [
    "Go beside npm",
    { "go.mod": "", "go.sum": "", ...js("package-lock.json") },
    "npm ci && go mod download",
    "npm test && go test ./...",
  ],
  [
    "Make",
    { Makefile: "test := 1\ninstall:\n\tcp a /bin\nlint check: a\n\ttest: x\ndeps:\n" },
    "make deps",
    "make check",
  ],
  [
    "Make before a language",
    { Makefile: "test:\n", "pyproject.toml": project, "uv.lock": "" },
    "uv sync --locked",
    "uv run make test",
  ],
])("%s", (_, files, setup, check) => {
  expect(commandsOf(new Map(Object.entries(files)))).toEqual({ setup, check })
})
