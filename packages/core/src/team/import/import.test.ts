import { readFileSync } from "node:fs"
import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { type Adoptable, LaunchError, type Session, SessionId } from "@muster/contracts"
import { Effect, Layer, TestClock } from "effect"
import { layerAgents } from "../../agents/Agents.ts"
import { AgentSessionScanner } from "../../history/AgentSessionScanner.ts"
import { EventLog } from "../../log/EventLog.ts"
import { layerEventLog } from "../../log/layer.ts"
import { layerSessionRegistry } from "../../registry/layer.ts"
import { getConfig, setConfig } from "../../settings/config.ts"
import { Host, layerFileLockMemory, layerFilesMemory, layerSettingsMemory } from "../../testing/index.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { Workers } from "../../workers/Workers.ts"
import { importClaudeTeam } from "./import.ts"

const OLD = "/home/dev/.claude-team"
const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8")
const [LOG, CONFIG] = [fixture("events.jsonl"), fixture("config.json")]

interface Machine {
  readonly files?: Record<string, string>
  readonly sessions?: ReadonlyArray<Session>
  readonly panes?: ReadonlyArray<Adoptable>
}

const machine = ({ files = {}, sessions = [], panes = [] }: Machine = {}) =>
  Layer.effectDiscard(
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      yield* TestClock.setTime(Date.parse("2026-02-04T00:00:00Z"))
      const all = { [`${OLD}/events.jsonl`]: LOG, [`${OLD}/config.json`]: CONFIG, ...files }
      for (const [path, text] of Object.entries(all)) {
        yield* fs.makeDirectory(path.replace(/[^/]*$/, ""), { recursive: true })
        yield* fs.writeFileString(path, text)
      }
    }),
  ).pipe(
    Layer.merge(Layer.provideMerge(layerSessionRegistry, layerEventLog)),
    Layer.provideMerge(
      Layer.mergeAll(
        layerFilesMemory,
        layerFileLockMemory,
        layerSettingsMemory(),
        layerAgents(),
        Host.layerMemory(),
        Layer.mock(AgentSessionScanner, { sessions: () => Effect.succeed({ sessions, truncated: false, skipped: 0 }) }),
        Layer.mock(Workers, {
          discover: Effect.succeed(panes),
          adopt: (terminalId) => new LaunchError({ message: `asked for ${terminalId}` }),
        }),
      ),
    ),
  )

const records = Effect.flatMap(SessionRegistry, ({ list }) => list)
const states = Effect.map(records, (all) => Object.fromEntries(all.map((one) => [one.name, one.worker_state])))
const line = (type: string, worker_id: string | null, data: object) =>
  `${JSON.stringify({ ts: "2026-02-03T15:00:00Z", type, worker_id, data })}\n`
const withLog = (text: string) => machine({ files: { [`${OLD}/events.jsonl`]: text } })
const SAMPLE = { Ada: "stopped", Björn: "stopped", Cleo: "closed", Dev: "stopped" }

describe("import claude-team", () => {
  it.effect("recovers the workers and the settings, and a repeat changes nothing", () =>
    Effect.gen(function* () {
      const first = yield* importClaudeTeam()
      expect(first).toMatchObject({ added: 4, skipped: 0, closed: 1, dir: OLD, live: [], warnings: [] })
      expect(first.settings).toEqual({
        "events.stale_threshold_minutes": 15,
        "issue_tracker.override": "pebbles",
        "terminal.backend": "tmux",
        "mcp.allow_permission_changes": true,
      })
      expect(yield* states).toEqual(SAMPLE)
      expect(yield* (yield* SessionRegistry).resolve("Ada")).toMatchObject({
        agent_session_id: "6b1f0c52-8d3e-4a77-9c10-2e5d7a4b9f31",
        coordinator_annotation: "Fix cart totals",
        project_root: "/home/dev/shop",
        worktree_branch: "shop-12-fix-cart-totals",
        created_at: new Date(2026, 1, 3, 14, 0, 25, 418).toISOString(),
      })
      const { cursor } = yield* (yield* EventLog).latest
      expect(yield* importClaudeTeam()).toMatchObject({ added: 0, skipped: 4, settings: {} })
      expect((yield* (yield* EventLog).latest).cursor).toBe(cursor)
      expect(yield* (yield* FileSystem.FileSystem).readDirectory(OLD)).toEqual(["events.jsonl", "config.json"])
    }).pipe(Effect.provide(machine())),
  )

  it.effect("a repeat undoes neither a close, however long ago, nor a change of the settings", () =>
    Effect.gen(function* () {
      yield* importClaudeTeam()
      const registry = yield* SessionRegistry
      const record = { ...(yield* registry.resolve("Ada")), worker_state: "closed" } as const
      yield* registry.update(() => Effect.succeed([{ type: "worker_closed", record }]))
      yield* setConfig("mcp.allow_permission_changes", "false")
      yield* TestClock.adjust("3 days")
      yield* (yield* EventLog).snapshot
      expect(yield* importClaudeTeam()).toMatchObject({ added: 0, skipped: 4 })
      expect(yield* states).toEqual({ Björn: "stopped", Dev: "stopped" })
      expect(yield* getConfig("mcp.allow_permission_changes")).toBe(false)
    }).pipe(Effect.provide(machine())),
  )

  it.effect("a torn line, a byte order mark, CRLF and a missing last line feed cost only the torn line", () =>
    Effect.gen(function* () {
      expect(yield* importClaudeTeam()).toMatchObject({ damagedLines: 1 })
      expect(yield* states).toEqual(SAMPLE)
    }).pipe(Effect.provide(withLog(`\uFEFF${LOG.replace("\n", '\n{"ts": "20\n').trim().replaceAll("\n", "\r\n")}`))),
  )

  it.effect("a closed worker that claude-team logged again after a restart stays closed", () =>
    Effect.gen(function* () {
      yield* importClaudeTeam()
      expect(yield* states).toEqual(SAMPLE)
    }).pipe(Effect.provide(withLog(LOG + line("worker_started", "7c5d20ee", { name: "Cleo", source: "event_log" })))),
  )

  it.effect("fills missing fields, reads maniple's names, and takes no path for an id", () =>
    Effect.gen(function* () {
      yield* importClaudeTeam()
      expect(yield* records).toMatchObject([
        {
          session_id: "aa",
          name: "aa",
          project_path: "/shop",
          agent_type: "claude",
          terminal_id: "iterm:F00",
          coordinator_annotation: "cart",
          last_activity: "2026-02-03T15:00:00.000Z",
        },
      ])
    }).pipe(
      Effect.provide(
        withLog(
          line("snapshot", null, {
            workers: [
              { id: "aa", project: "/shop", terminal_id: "F00", coordinator_badge: "cart", created_at: "03.02.2026" },
              { id: "../x" },
              7,
            ],
          }),
        ),
      ),
    ),
  )

  const session = (id: string): Session => ({
    id: SessionId.make(id),
    agent: "codex",
    cwd: "/home/dev/shop/.worktrees/bjrn-5c0d9e2a-add-search-tests",
    title: null,
    lastActiveAt: "2026-02-03T15:00:00.000Z",
    transcriptPath: `/rollouts/${id}`,
    state: null,
  })
  const pane = (terminalId: string, id: string): Adoptable => ({
    ...session(id),
    cwd: "/",
    sessionId: SessionId.make(id),
    terminalId,
    pid: 9,
    obstacle: null,
  })

  it.effect("finds a Codex session by its marker, and adopts only the pane that holds it", () =>
    Effect.gen(function* () {
      const { warnings } = yield* importClaudeTeam()
      expect(warnings).toEqual(["Björn runs in tmux:%7, but stays stopped: asked for tmux:%7"])
    }).pipe(
      Effect.provide(
        machine({
          files: {
            "/rollouts/other": "<!claude-team-session:0!>",
            "/rollouts/own": "<!claude-team-session:b82e44d1!>",
          },
          sessions: [session("other"), session("own")],
          panes: [pane("tmux:%2", "other"), pane("tmux:%7", "own")],
        }),
      ),
    ),
  )

  it.effect("prefers ~/.maniple, names a wrong setting, and keeps muster's own", () =>
    Effect.gen(function* () {
      yield* setConfig("commands.claude", "ours")
      const { dir, settings, warnings } = yield* importClaudeTeam()
      expect([dir, settings["defaults.layout"]]).toEqual(["/home/dev/.maniple", "new"])
      expect(warnings).toEqual([expect.stringContaining('"defaults.agent"'), expect.stringContaining('stays "ours"')])
    }).pipe(
      Effect.provide(
        machine({
          files: {
            "/home/dev/.maniple/config.json":
              '{"commands": {"claude": "theirs"}, "defaults": {"agent": "codex", "layout": "new"}}',
          },
        }),
      ),
    ),
  )

  it.effect("refuses a log that was saved again as one JSON document", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(importClaudeTeam())).message).toContain("must each be one JSON object")
    }).pipe(Effect.provide(withLog(JSON.stringify([JSON.parse(line("worker_started", "aa", {}))], null, 2)))),
  )

  it.effect("refuses a folder with nothing to import, and muster's own", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(importClaudeTeam("nowhere"))).message).toContain("/home/dev/nowhere")
      yield* setConfig("max_workers", "2")
      expect((yield* Effect.flip(importClaudeTeam("~/.muster"))).message).toContain("muster's own home")
    }).pipe(Effect.provide(machine())),
  )
})
