import { FileSystem } from "@effect/platform"
import { expect, it } from "@effect/vitest"
import {
  LaunchError,
  type SendResult,
  type SpawnRequest,
  type Worker,
  WorkerId,
  WorkerStateError,
} from "@muster/contracts"
import { MessageWorkersInput, SpawnWorkersInput } from "@muster/contracts/team/inputs"
import { type Context, Effect, Layer, Schema } from "effect"
import { layerAgents } from "../../agents/Agents.ts"
import {
  Host,
  layerFilesMemory,
  layerMusterMemory,
  layerSessionRegistryMemory,
  layerSettingsMemory,
} from "../../testing/index.ts"
import { Workers } from "../../workers/Workers.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { stuckWorkers, summariseChanges } from "./changes.ts"
import { messageWorkers } from "./messaging.ts"
import { spawnWorkers } from "./spawning.ts"
import { workerView } from "./views.ts"

const NOON = "2026-02-03T12:00:00.000Z"
const worker = (name: string, more: Partial<Worker> = {}): Worker => ({
  ...{
    id: WorkerId.make(name),
    name,
    machine: null,
    agent: "claude",
    mode: "terminal",
    state: "busy",
    cwd: "/shop",
    project: "/shop",
  },
  ...{ waitingFor: null, sessionId: null, transcriptPath: null, terminalId: null, worktree: null, swarm: null },
  ...{ issueId: null, note: null, lastError: null, queued: [], stuck: false, evidence: { source: "log", detail: "" } },
  ...{ createdAt: NOON, stateSince: NOON, lastActivityAt: NOON },
  ...more,
})

type Overrides = NonNullable<Parameters<typeof layerSettingsMemory>[0]>["overrides"]

const world = (workers: Partial<Context.Tag.Service<Workers>>, overrides: Overrides = {}) =>
  Layer.mergeAll(
    Layer.mock(Workers, workers),
    Layer.mock(Worktrees, { isRepository: (dir) => Effect.succeed(dir.startsWith("/shop")) }),
    layerSessionRegistryMemory,
    layerFilesMemory,
    Host.layerMemory({ env: { CLAUDE_TEAM_PROJECT_DIR: "/shop" } }),
  ).pipe(Layer.provideMerge(Layer.merge(layerSettingsMemory({ overrides }), layerAgents())))

/** Spawns with `/shop` holding these folders, and gives the requests that reached `Workers`. */
const spawning = (items: Array<object>, overrides?: Overrides, folders: Array<string> = []) => {
  const requests: Array<SpawnRequest> = []
  const spawn = (request: SpawnRequest = {}) => {
    requests.push(request)
    return request.name === "Broken"
      ? Effect.fail(new LaunchError({ message: "No such agent." }))
      : Effect.succeed({ worker: worker(request.name!), warnings: [] })
  }
  return Effect.gen(function* () {
    const files = yield* FileSystem.FileSystem
    for (const folder of [".git", ...folders]) yield* files.makeDirectory(`/shop/${folder}`, { recursive: true })
    const input = yield* Schema.decodeUnknown(SpawnWorkersInput)({
      workers: items.map((item) => ({ project_path: "auto", ...item })),
    })
    return { result: yield* Effect.merge(spawnWorkers.handle(input)), requests }
  }).pipe(Effect.provide(world({ spawn }, overrides)))
}

it.effect.each([{ skip_permissions: true }, { trust: true }, { plugin_dir: "tools" }, { plugin_dir: ["a", "b"] }])(
  "%j starts nobody until the user allows permission changes",
  (item) =>
    Effect.gen(function* () {
      const refused = yield* spawning([{}, item])
      expect(refused).toMatchObject({ requests: [], result: { _tag: "TeamError" } })
      expect(String(refused.result)).toContain("mcp.allow_permission_changes")
      expect((yield* spawning([{}, item], { mcp: { allow_permission_changes: true } })).requests).toHaveLength(2)
    }),
)

it.effect("skip_permissions needs no switch where it is the user's default", () =>
  Effect.gen(function* () {
    const { requests } = yield* spawning([{ skip_permissions: true }], { defaults: { skip_permissions: true } })
    expect(requests).toMatchObject([{ skipPermissions: true }])
  }),
)

it.effect("a model can't be an agent's flag", () =>
  Effect.map(Effect.flip(spawning([{ model: "--yolo" }])), (error) => expect(error._tag).toBe("ParseError")),
)

it.effect("more than four workers start at once, each with its own name, but no more than max_workers", () =>
  Effect.gen(function* () {
    const six = Array.from({ length: 6 }, () => ({}))
    const { requests } = yield* spawning(six)
    expect(new Set(requests.map(({ name }) => name)).size).toBe(6)
    for (const { name, prompt } of requests) expect(prompt).toContain(`You are ${name},`)
    expect((yield* spawning(six, { max_workers: 5 })).requests).toEqual([])
  }),
)

it.effect("a worker that fails to start spares the others, and fails the call only when alone", () =>
  Effect.gen(function* () {
    expect((yield* spawning([{ name: "Broken" }, { name: "Ada" }])).result).toMatchObject({
      count: 1,
      workers_awaiting_task: ["Ada"],
      failures: { Broken: { error: "No such agent." } },
    })
    expect((yield* spawning([{ name: "Broken" }])).result).toBeInstanceOf(LaunchError)
  }),
)

it.effect("a name that is taken starts nobody", () =>
  Effect.gen(function* () {
    const workers = yield* Workers
    yield* workers.spawn({ name: "Ada", headless: true })
    const input = Schema.decodeUnknownSync(SpawnWorkersInput)({
      workers: ["Bob", "ada"].map((name) => ({ name, project_path: "." })),
    })
    expect((yield* Effect.flip(spawnWorkers.handle(input)))._tag).toBe("NameTakenError")
    expect(yield* workers.list()).toHaveLength(1)
  }).pipe(Effect.provide(layerMusterMemory())),
)

it.effect("pebbles comes before beads, the setting before both, and only a worktree gets the variable", () =>
  Effect.gen(function* () {
    const items = [{ issue_id: "a b", project_path: "/shop/src" }, { use_worktree: false }]
    const folders = ["src", ".beads", ".pebbles"]
    const [inWorktree, inPlace] = (yield* spawning(items, {}, folders)).requests
    expect(inWorktree).toMatchObject({ worktree: true, env: { PEBBLES_DIR: "/shop/.pebbles" } })
    expect(inWorktree?.prompt).toContain("pb update 'a b' -status in_progress")
    expect(inPlace).toMatchObject({ worktree: false, env: undefined })
    expect(inPlace?.prompt).not.toContain("worktree")
    const [chosen] = (yield* spawning(items, { issue_tracker: { override: "beads" } }, folders)).requests
    expect(chosen?.env).toEqual({ BEADS_DIR: "/shop/.beads" })
  }),
)

const sent = (name: string): SendResult => ({ worker: worker(name), delivery: "recorded", messageId: "m" })
const asking = worker("Asks", {
  state: "waiting",
  waitingFor: { kind: "permission", requestId: "r", summary: "rm", answers: ["approve", "deny"] },
})
const messaging = (input: object) =>
  messageWorkers.handle(Schema.decodeUnknownSync(MessageWorkersInput)({ message: "go", ...input })).pipe(
    Effect.provide(
      world({
        send: (name) => Effect.succeed(sent(name)),
        awaitReply: (name) => {
          const reply = { text: "Done.", outcome: "completed", denials: [] } as const
          if (name === "Quick") return Effect.succeed({ ...sent(name), reply })
          if (name === "Asks") return Effect.succeed({ ...sent(name), worker: asking })
          if (name === "Dies") return new WorkerStateError({ worker: worker(name, { state: "stopped" }), message: "" })
          return Effect.never
        },
      }),
    ),
  )

it.effect("waiting for any reply passes over a worker that stops", () =>
  Effect.map(messaging({ session_ids: ["Dies", "Slow", "Quick"], wait_mode: "any" }), (result) =>
    expect(result).toMatchObject({ idle_session_ids: ["Quick"], stopped_session_ids: ["Dies"], all_idle: false }),
  ),
)

it.effect("waiting for all replies ends when one worker needs a person", () =>
  Effect.map(messaging({ session_ids: ["Slow", "Asks"], wait_mode: "all" }), (result) =>
    expect(result).toMatchObject({ waiting_for: { Asks: { request_id: "r" } }, timed_out: false }),
  ),
)

it.effect("a slash command needs the switch", () =>
  Effect.map(Effect.flip(messaging({ session_ids: ["Quick"], command: true })), ({ message }) =>
    expect(message).toContain("mcp.allow_permission_changes"),
  ),
)

it("a worker between two queued messages is not ready", () => {
  const queued = [{ id: "m", preview: "", queuedAt: NOON }]
  expect(workerView(worker("Ada", { state: "idle", queued }))).toMatchObject({ status: "busy", is_idle: false })
})

it("a summary gives a closed worker's issue and minutes, and calls only working ones stuck", () => {
  const ts = "2026-02-03T12:25:30Z"
  const workers = [worker("Ada"), worker("Bo", { state: "stopped" }), worker("Cy", { lastActivityAt: ts })]
  const data = { name: "Di", issue_id: "shop-12", created_at: NOON }
  const closed = { seq: 1, ts, type: "worker_closed", worker_id: "Di", data }
  expect(summariseChanges([closed], stuckWorkers(workers, Date.parse(ts), 10))).toEqual({
    started: [],
    completed: [{ name: "Di", bead: "shop-12", issue_id: "shop-12", duration_min: 25 }],
    stuck: [{ name: "Ada", inactive_minutes: 25 }],
  })
})
