import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Host, layerFileLockMemory, layerFilesMemory, layerSettingsMemory } from "../testing/index.ts"
import { explainSettings, getConfig, initConfig, setConfig, showConfig } from "./config.ts"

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
      const defaults = yield* showConfig
      expect(yield* initConfig()).toBe(FILE)
      yield* setConfig("max_workers", "3")
      expect((yield* Effect.flip(initConfig())).message).toContain("--force")
      expect(yield* getConfig("max_workers")).toBe(3)
      yield* initConfig({ force: true })
      expect(yield* showConfig).toEqual(defaults)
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
      yield* fs.writeFileString("/dotfile", '{"max_workers": 0, "events": {"size": 1}}')
      yield* fs.symlink("/dotfile", FILE)
      yield* setConfig("max_workers", "2")
      expect((yield* Effect.flip(showConfig)).message).toContain("events.size")
      yield* setConfig("events.size", "null")
      expect([yield* getConfig("max_workers"), yield* fs.readLink(FILE)]).toEqual([2, "/dotfile"])
    }).pipe(Effect.provide(layer)),
  )

  it.effect("tells where each value came from", () =>
    Effect.gen(function* () {
      yield* setConfig("max_workers", "2")
      expect((yield* explainSettings).filter(({ source }) => source !== "default")).toEqual([
        { key: "issue_tracker.override", value: "beads", source: "environment", origin: "MANIPLE_ISSUE_TRACKER" },
        { key: "max_workers", value: 2, source: "file", origin: FILE },
      ])
    }).pipe(Effect.provide(layer)),
  )
})
