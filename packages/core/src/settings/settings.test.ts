import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Logger } from "effect"
import { type Environment, Host } from "../system/Host.ts"
import { layerFilesMemory } from "../testing/files.ts"
import { layerSettings } from "./layer.ts"
import { Settings, type SettingsOptions } from "./Settings.ts"

const FILE = "/home/dev/.muster/config.json"

const save = (text: string) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    yield* fs.makeDirectory("/home/dev/.muster", { recursive: true })
    yield* fs.writeFileString(FILE, text)
  })
const { current } = Settings
const layer = (env: Environment = {}, options?: SettingsOptions) =>
  Layer.provideMerge(layerSettings(options), Layer.merge(layerFilesMemory, Host.layerMemory({ env })))
const load = (text: string, env?: Environment, options?: SettingsOptions) =>
  Effect.provide(Effect.zipRight(save(text), current), layer(env, options))

describe("Settings", () => {
  it.effect("gives the defaults where there is no file, and follows the file once it is written", () =>
    Effect.gen(function* () {
      expect(yield* current).toMatchObject({
        commands: { claude: null, codex: null },
        defaults: { agent_type: "claude", use_worktree: true },
        events: { max_size_mb: 1, recent_hours: 24, stale_threshold_minutes: 10 },
        max_workers: 32,
      })
      yield* save('{"max_workers": 4, "events": {"recent_hours": 0, "max_size_mb": null}, "terminal": null}')
      expect(yield* current).toMatchObject({ max_workers: 4, events: { recent_hours: 0, max_size_mb: 1 } })
    }).pipe(Effect.provide(layer())),
  )

  it.effect("ranks argument, MUSTER_*, MANIPLE_*, CLAUDE_TEAM_* and the file in that order", () =>
    Effect.gen(function* () {
      const minutes = (env: Environment, options?: SettingsOptions) =>
        Effect.map(
          load('{"events": {"stale_threshold_minutes": 2}}', env, options),
          ({ events }) => events.stale_threshold_minutes,
        )
      const oldest = { CLAUDE_TEAM_STALE_THRESHOLD_MINUTES: "3" }
      const old = { ...oldest, MANIPLE_STALE_THRESHOLD_MINUTES: "4" }
      const ours = { ...old, MUSTER_EVENTS_STALE_THRESHOLD_MINUTES: "5" }
      expect(yield* minutes({ MUSTER_STALE_THRESHOLD_MINUTES: "" })).toBe(2)
      expect(yield* minutes(oldest)).toBe(3)
      expect(yield* minutes(old)).toBe(4)
      expect(yield* minutes(ours)).toBe(5)
      expect(yield* minutes(ours, { overrides: { events: { stale_threshold_minutes: 6 } } })).toBe(6)
    }),
  )

  it.effect("takes the backlog's database from MUSTER_TASKS_DATABASE", () =>
    Effect.gen(function* () {
      const url = "postgres://me@db.example.com/muster"
      expect((yield* load("{}", { MUSTER_TASKS_DATABASE: url })).tasks.database).toBe(url)
    }),
  )

  it.effect("reads a file with a byte order mark and CRLF like a clean one", () =>
    Effect.gen(function* () {
      expect((yield* load('\uFEFF{\r\n"max_workers": 3\r\n}\r\n')).max_workers).toBe(3)
    }),
  )

  it.effect.each([
    ['{"events": {"max_size": 2}}', 'Did you mean "events.max_size_mb"? Allowed: events.max_size_mb, events.recent'],
    ['{"defaults": {"agent": "codex"}}', 'Did you mean "defaults.agent_type"?'],
    ['{"defaults": {"max_workers": 2}}', 'Did you mean "max_workers"?'],
    ['{"agents": {"echo": {"modul": "/a.js"}}}', 'Did you mean "agents.echo.module"?'],
    ['{"agents": {"echo": "/a.js"}}', "must be an object with module, acp"],
    ['{"commands": {"cluade": "x"}}', 'Did you mean "commands.claude"?'],
    ['{"prices": {"m": {"input": 1, "output": 1, "cache_raed": 1}}}', "must be dollars for a million tokens"],
    ['{"evnts": {}}', 'Did you mean "events"?'],
    ['{"layout": "new"}', 'Did you mean "defaults.layout"?'],
    ['{"defaults": {"agent_type": "Codx"}}', 'names no agent: "Codx". Did you mean "codex"?'],
    ['{"max_workers": "4"}', 'must be a whole number, 1 or more, not "4". Leave out the quotes.'],
    ['{"events": {"stale_threshold_minutes": 0}}', "1 or more, not 0"],
    ['{"commands": {"claude": " "}}', "must be a command line"],
    ['{"terminal": "tmux"}', "must be an object with backend"],
    ['{"version": 2}', "must be 1, not 2"],
    ['{"max_workers": 4,}', "is not valid JSON"],
    ["[]", "must hold one JSON object"],
  ])("refuses %j, naming the file and the fix", ([text, words]) =>
    Effect.gen(function* () {
      const { message } = yield* Effect.flip(load(text!))
      expect(message).toContain(words)
      expect(message).toContain(FILE)
    }),
  )

  it.effect("warns once of each key that is like no known one, and goes on", () =>
    Effect.gen(function* () {
      const said: Array<unknown> = []
      const logger = Logger.replace(
        Logger.defaultLogger,
        Logger.make(({ message }) => said.push(message)),
      )
      yield* save('{"max_workers": 3, "weather": {"rain": 1}, "worktrees": {"reuse": true}, "homes": {"cody": "/c"}}')
      const [, values] = yield* Effect.provide(Effect.all([current, current]), logger)
      expect(values).toMatchObject({ max_workers: 3, homes: { cody: "/c" } })
      expect(said.flat()).toEqual(
        ["weather", "worktrees.reuse"].map((key) => `Unknown setting "${key}" in ${FILE} is ignored.`),
      )
    }).pipe(Effect.provide(layer())),
  )

  it.effect("finds names of the user's in variables", () =>
    Effect.gen(function* () {
      const env = { MUSTER_AGENTS_MY_ECHO_MODULE: "/a.js", MUSTER_HOMES_A_B: "/new" }
      const { agents, homes } = yield* load('{"homes": {"a_b": "/old"}}', env)
      expect(agents).toEqual({ "my-echo": { module: "/a.js", acp: null, start_seconds: null } })
      expect(homes).toEqual({ claude: null, codex: null, a_b: "/new" })
    }),
  )

  it.effect("names the variable that holds a wrong value", () =>
    Effect.gen(function* () {
      const { message } = yield* Effect.flip(load("{}", { CLAUDE_TEAM_EVENTS_MAX_SIZE_MB: "big" }))
      expect(message).toBe(
        'events.max_size_mb from $CLAUDE_TEAM_EVENTS_MAX_SIZE_MB must be a whole number, 1 or more, not "big".',
      )
    }),
  )

  it.effect("expands ~ in MUSTER_HOME", () =>
    Effect.gen(function* () {
      expect((yield* Settings).home).toBe("/home/dev/team")
    }).pipe(Effect.provide(layer({ MUSTER_HOME: "~/team" }))),
  )
})
