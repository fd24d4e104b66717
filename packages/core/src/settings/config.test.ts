import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Host, layerFileLockMemory, layerFilesMemory, layerSettingsMemory } from "../testing/index.ts"
import {
  explainSettings,
  getConfig,
  getRepositoryConfig,
  initConfig,
  setConfig,
  setRepositoryConfig,
  unsetConfig,
} from "./config.ts"

const FILE = "/config.json"
const layer = Layer.mergeAll(
  layerFilesMemory,
  layerFileLockMemory,
  layerSettingsMemory({ home: "/" }),
  Host.layerMemory({ env: { MANIPLE_ISSUE_TRACKER: "beads" } }),
)
const saved = Effect.flatMap(FileSystem.FileSystem, (fs) => fs.readFileString(FILE))

describe("the configuration file", () => {
  it.effect("init writes the defaults, and replaces a file only by force", () =>
    Effect.gen(function* () {
      const defaults = yield* getConfig()
      expect(yield* initConfig()).toBe(FILE)
      yield* setConfig("max_workers", "3")
      expect((yield* Effect.flip(initConfig())).message).toContain("--force")
      expect(yield* getConfig("max_workers")).toBe(3)
      yield* initConfig({ force: true })
      expect(yield* getConfig()).toEqual(defaults)
    }).pipe(Effect.provide(layer)),
  )

  it.effect("set reads each kind of value as it is typed, and null clears one", () =>
    Effect.gen(function* () {
      yield* Effect.all(
        [
          setConfig("events.recent_hours", "0"),
          setConfig("defaults.use_worktree", "False"),
          setConfig("notify", "true"),
          setConfig("worktrees.setup", '{"~/a.b": "npm ci"}'),
          setConfig("terminal.backend", "tmux"),
        ],
        { concurrency: "unbounded" },
      )
      yield* setConfig("terminal.backend", "null")
      const sorted = {
        defaults: { use_worktree: false },
        events: { recent_hours: 0 },
        notify: "true",
        version: 1,
        worktrees: { setup: { "~/a.b": "npm ci" } },
      }
      expect(yield* saved).toBe(`${JSON.stringify(sorted, null, 2)}\n`)
    }).pipe(Effect.provide(layer)),
  )

  it.effect("set refuses a wrong value or key, and get an unknown key", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(setConfig("max_workers", "1.5"))).message).toContain("a whole number")
      expect((yield* Effect.flip(setConfig("max_worker", "2"))).message).toContain('Did you mean "max_workers"?')
      expect((yield* Effect.flip(getConfig("constructor"))).message).toContain("Unknown setting")
    }).pipe(Effect.provide(layer)),
  )

  it.effect("set mends a wrong file one key at a time, through a link", () =>
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      yield* fs.writeFileString("/dotfile", '{"max_workers": 0, "events": {"max_size": 1}}')
      yield* fs.symlink("/dotfile", FILE)
      yield* setConfig("max_workers", "2")
      expect((yield* Effect.flip(getConfig())).message).toContain("events.max_size")
      yield* setConfig("events.max_size", "null")
      expect([yield* getConfig("max_workers"), yield* fs.readLink(FILE)]).toEqual([2, "/dotfile"])
    }).pipe(Effect.provide(layer)),
  )

  it.effect("takes names of the user's, and keeps what a later release wrote", () =>
    Effect.gen(function* () {
      const later = { agents: { echo: { colour: "red" } }, weather: { rain: true } }
      yield* (yield* FileSystem.FileSystem).writeFileString(FILE, JSON.stringify(later))
      yield* setConfig("agents.echo.module", "echo.js")
      yield* setConfig("agents.far.acp", "far --acp")
      yield* setConfig("commands.echo", "echo -n")
      yield* setConfig("prices.model-5", '{"input": 2, "output": 2}')
      yield* setConfig("prices.model-5.1", '{"input": 1, "output": 2}')
      expect(yield* getConfig("prices.model-5.1")).toEqual({ input: 1, output: 2 })
      expect([yield* getConfig("agents.far.acp"), yield* getConfig("homes.echo")]).toEqual(["far --acp", null])
      yield* Effect.forEach(["agents.far", "prices.model-5", "notify"], unsetConfig)
      expect(JSON.parse(yield* saved)).toEqual({
        ...later,
        agents: { echo: { colour: "red", module: "/home/dev/echo.js" } },
        commands: { echo: "echo -n" },
        prices: { "model-5.1": { input: 1, output: 2 } },
        version: 1,
      })
      expect((yield* Effect.flip(unsetConfig("notfy"))).message).toContain('Did you mean "notify"?')
    }).pipe(Effect.provide(layer)),
  )

  it.effect("sets one repository's command from inside it, however the file spells its path", () =>
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      yield* fs.makeDirectory("/home/dev/shop/.git", { recursive: true })
      yield* fs.makeDirectory("/home/dev/shop/src")
      yield* setConfig("worktrees.check", '{"~/shop/": "old", "~/gone": "make"}')
      yield* setRepositoryConfig("worktrees.check", "shop/src", "npm test")
      expect(yield* getConfig("worktrees.check")).toEqual({ "/home/dev/shop": "npm test", "~/gone": "make" })
      expect(yield* getRepositoryConfig("worktrees.check", "~/shop")).toBe("npm test")
      yield* setRepositoryConfig("worktrees.check", "gone", null)
      expect(yield* getConfig("worktrees.check")).toEqual({ "/home/dev/shop": "npm test" })
      const refusal = (name: string, directory: string) => Effect.flip(setRepositoryConfig(name, directory, "x"))
      expect((yield* refusal("worktrees.check", ".")).message).toContain("not in a git repository")
      expect((yield* refusal("notify", "shop")).message).toContain("the same for every repository")
    }).pipe(Effect.provide(layer)),
  )

  it.effect("takes a repository's globs as a list or as one, and refuses what could be either", () =>
    Effect.gen(function* () {
      yield* (yield* FileSystem.FileSystem).makeDirectory("/home/dev/shop/.git", { recursive: true })
      const set = (typed: string) => setRepositoryConfig("worktrees.protect", "shop", typed)
      yield* set('["deploy/", "!.husky"]')
      expect(yield* getConfig("worktrees.protect")).toEqual({ "/home/dev/shop": ["deploy/", "!.husky"] })
      yield* set("*.{sql,tf}")
      for (const typed of ["a/ b/", "a/,b/", "[a/]", "[1]", '[""]', ""])
        expect((yield* Effect.flip(set(typed))).message).toContain("needs a glob, or a list")
      expect(yield* getRepositoryConfig("worktrees.protect", "shop")).toEqual(["*.{sql,tf}"])
    }).pipe(Effect.provide(layer)),
  )

  it.effect("tells where each value came from", () =>
    Effect.gen(function* () {
      yield* setConfig("max_workers", "2")
      expect((yield* explainSettings).settings.filter(({ source }) => source !== "default")).toEqual([
        { key: "issue_tracker.override", value: "beads", source: "environment", origin: "MANIPLE_ISSUE_TRACKER" },
        { key: "max_workers", value: 2, source: "file", origin: FILE },
      ])
    }).pipe(Effect.provide(layer)),
  )
})
