import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { layerAgents } from "../agents/Agents.ts"
import { Host } from "../system/Host.ts"
import { layerFilesMemory } from "../testing/files.ts"
import { layerGatekeeperMemory } from "../testing/gatekeeper.ts"
import { layerSettingsMemory } from "../testing/settings.ts"
import { changeOf, type Edits, examined, type Files } from "./fixtures/change.ts"
import { Gatekeeper, type GateRule, layerGatekeeper } from "./Gatekeeper.ts"

const layerNeeds = (worktrees = {}) =>
  Layer.mergeAll(
    layerAgents(),
    layerFilesMemory,
    layerSettingsMemory({ overrides: { worktrees } }),
    Host.layerMemory({ env: {}, home: "/home/dev", cwd: "/" }),
  )

const examine = (target: Files, edits: Edits, worktrees = {}, rules: ReadonlyArray<GateRule> = []) =>
  Effect.gen(function* () {
    yield* (yield* FileSystem.FileSystem).makeDirectory("/home/dev/shop", { recursive: true })
    return yield* (yield* Gatekeeper).examine(changeOf(target, edits, "true"))
  }).pipe(Effect.provide(layerGatekeeper(rules)), Effect.provide(layerNeeds(worktrees)), Effect.runPromise)

const heldFor = async (reason: string, ...given: Parameters<typeof examine>) =>
  (await examine(...given)).held.find((held) => held.reason === reason)?.paths ?? []

const list = (text: string) => text.trim().split(/\s+/)
const adding = (paths: ReadonlyArray<string>) => Object.fromEntries(paths.map((path) => [path, "x"]))

describe("junk", () => {
  const MB = 1024 * 1024
  const junk = (target: Files, edits: Edits) => heldFor("junk", target, edits)

  it("holds what tools leave behind", async () => {
    const paths = list(`a.js.orig src/a.rej nohup.out core sub/core.4711 Heap.1.heapsnapshot docs/.DS_Store a.bak a.js~
      src/.a.js.swp npm-debug.log test/npm-debug.log out.log java_pid1.hprof a_BACKUP_123.js test/fixtures/.DS_Store`)
    expect(await junk({}, adding(paths))).toEqual(paths)
  })

  it("lets source pass that is only called so", async () => {
    const paths =
      list(`core/index.js src/core/a.go bin/core core.js src/original.ts log.js src/log/a.ts src/vendor/List.tsx
      vendor/tiny.js src/target/debug/view.rs docs/example.log test/fixtures/a.orig testdata/a.rej src/venv/create.py
      test/fixtures/app/node_modules/a/index.js src/node_modules.ts package-lock.json app/env/config.py`)
    expect(await junk({}, adding(paths))).toEqual([])
  })

  it.each([
    ["node_modules", "node_modules/a/index.js node_modules/b/a.orig"],
    ["web/node_modules", "web/node_modules/a/node_modules/b/index.js"],
    ["env", "env/pyvenv.cfg env/bin/python env/lib/python3.12/site-packages/a/__pycache__/a.pyc"],
    ["src/__pycache__", "src/__pycache__/a.pyc"],
    ["vendor", "vendor/modules.txt vendor/github.com/a/b/c.go"],
    ["vendor", "vendor/bundle/ruby/3.3.0/gems/a/a.rb"],
    ["target", "target/debug/deps/a.rlib target/debug/shop"],
  ])("names the folder %s once", async (folder, paths) => {
    expect(await junk({}, adding(list(paths)))).toEqual([folder])
  })

  it("lets a folder of dependencies grow that the target tracks", async () => {
    const edits = adding(["vendor/github.com/c/d/d.go", "vendor/serde/Cargo.toml.orig", "node_modules/b/b.js"])
    expect(await junk(adding(["vendor/github.com/a/b/b.go", "node_modules/a/a.js"]), edits)).toEqual([])
  })

  it("holds a link to dependencies, a large dump and a file over 5 MB, but none that the target had", async () => {
    const edits = {
      node_modules: { isLink: true },
      "api/core": { size: MB },
      "big.bin": { size: 5 * MB + 1 },
      "fits.bin": { size: 5 * MB },
      "old.bin": { size: 9 * MB },
      "moved.bin": { from: "was.bin", size: 9 * MB },
      "kept.orig": "y",
      "gone.orig": null,
      "a.js.bak": { from: "a.js" },
    }
    const target = adding(["old.bin", "was.bin", "kept.orig", "gone.orig", "a.js"])
    expect(await junk(target, edits)).toEqual(["node_modules", "big.bin", "api/core", "a.js.bak"])
  })
})

describe("protected files", () => {
  it("are CI's, the hooks' and the agents' own, however they are spelled", async () => {
    const paths = list(`.github/workflows/ci.yml .github/actions/a/action.yml .gitea/workflows/a.yml .gitlab-ci.yml
      .circleci/config.yml Jenkinsfile .travis.yml .husky/pre-commit web/.husky/pre-push .githooks/pre-push lefthook.yml
      .lefthook-local.yaml .pre-commit-config.yaml .huskyrc .claude/settings.json web/.claude/settings.local.json
      .claude/skills/fixtures/SKILL.md .mcp.json .codex/config.toml opencode.json opencode.jsonc .opencode/plugin/a.js
      .gemini/settings.json .qwen/settings.json .github/hooks/a.json .worktreeinclude .GitHub/Workflows/a.yml
      .CLAUDE/settings.json .hu\u017Fky/pre-commit .cla\u200Cude/settings.json`).concat(".github/workflows/a\nb.yml")
    expect(await heldFor("protected", {}, adding(paths))).toEqual(paths)
  })

  it("are not their neighbours", async () => {
    const paths = list(`.github/ISSUE_TEMPLATE/bug.md .github/CONTRIBUTING.md CLAUDE.md AGENTS.md src/hooks/useCart.ts
      src/claude/a.ts docs/workflows/a.md .gitignore test/fixtures/home/.claude/settings.json docs/opencode.json.md`)
    expect(await heldFor("protected", {}, adding(paths))).toEqual([])
  })

  it("are held when deleted, renamed either way, or reached through a link", async () => {
    const target = adding([".husky/pre-commit", ".github/workflows/ci.yml", "a.json"])
    const edits = {
      ".husky/pre-commit": null,
      "ci.yml": { from: ".github/workflows/ci.yml" },
      ".mcp.json": { from: "a.json" },
      ".github": { isLink: true },
      ".claude": { isLink: true },
      docs: { isLink: true },
    }
    expect(await heldFor("protected", target, edits)).toEqual(
      list(".husky/pre-commit .github/workflows/ci.yml .mcp.json .github .claude"),
    )
  })

  it.each([
    [["deploy/", "*.sql"], ".husky/a deploy/a.sh db/a.sql"],
    [["!.husky", "/db/*.sql"], "db/a.sql"],
    [["!**", "deploy"], "deploy/a.sh"],
    [["!**"], ""],
    [["[", "(a", "!"], ".husky/a"],
  ])("follow the repository's setting %j", async (globs, held) => {
    const protect = { "~/shop": globs, "~/other": ["src/"] }
    const paths = await heldFor("protected", {}, adding(list(".husky/a deploy/a.sh db/a.sql src/a.js")), { protect })
    expect(paths.join(" ")).toBe(held)
  })
})

describe("the gate", () => {
  it("takes more tests, and fewer, from the repository's setting", async () => {
    const target = adding(["qa/a.js", "test/a.js", "e2e/a.js"])
    const edits = { "qa/a.js": "y", "test/a.js": "y", "e2e/a.js": "y" }
    const { tests } = await examine(target, edits, { tests: { "~/shop": ["qa/", "!e2e/"] } })
    expect([...tests.keys()]).toEqual(["qa/a.js", "test/a.js"])
  })

  it("asks a host's rules, plain or not", async () => {
    const rules: ReadonlyArray<GateRule> = [
      { reason: "sql", detail: "Ask first.", examine: ({ files }) => files.map(({ path }) => path) },
      { reason: "todo", examine: ({ read }) => Effect.map(read("after", "a.sql"), (text) => (text ? [text] : [])) },
      { reason: "never", examine: () => [] },
    ]
    expect((await examine({}, { "a.sql": "b" }, {}, rules)).held).toEqual([
      { reason: "sql", paths: ["a.sql"], detail: "Ask first." },
      { reason: "todo", paths: ["b"] },
    ])
  })

  it("waits for nothing outside on the memory layers", () => {
    const work = {
      additions: [{ path: ".env", text: "" }],
      copied: [{ path: ".env", text: "" }],
      isPublic: () => Effect.succeed(false),
    }
    const found = Effect.flatMap(Gatekeeper, ({ secretsIn }) => secretsIn(work))
    const layer = Layer.provide(layerGatekeeperMemory(), layerNeeds())
    expect(Effect.runSync(Effect.provide(found, layer))?.paths).toEqual([".env"])
  })

  it("reads few files of a change to 10,000", () => {
    const paths = Array.from({ length: 2500 }, (_, at) => `p${at % 50}/f${at}`)
    const old = paths.flatMap((path) => [`${path}.js`, `${path}.test.js`])
    const fresh = paths.flatMap((path) => [`${path}b.test.js`, `node_modules/${path}/package.json`])
    const change = changeOf(adding(old), { ...adding(old), ...adding(fresh) }, "npm test --workspaces")
    expect(examined(change).tests.size).toBe(2500)
    expect(change.reads.length).toBeLessThan(200)
  })
})
