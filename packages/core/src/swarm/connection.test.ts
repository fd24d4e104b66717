import { FileSystem } from "@effect/platform"
import { expect, it } from "@effect/vitest"
import { WorkerId } from "@muster/contracts"
import { Effect, Fiber, Layer, Schedule } from "effect"
import { newRecord } from "../registry/record.ts"
import { layerMusterMemory, MemoryMachine, ScriptedAgents, work } from "../testing/index.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { Workers } from "../workers/Workers.ts"
import { type ConnectionOptions, openConnection } from "./connection.ts"
import { SwarmCommand } from "./needs.ts"
import { runningSwarms, showSwarmRun } from "./report.ts"
import { readMembers } from "./run/members.ts"
import { MAX_RUNNING_INSTANCES } from "./run/turn.ts"
import { listSwarmRuns } from "./run/listing.ts"
import { startSwarm } from "./start.ts"

const FILE = `
version: 1
swarm:
  name: Team
  main: lead
  instances:
    lead: {description: L, connections: aide}
    aide: {description: A}
`
const layer = Layer.merge(
  layerMusterMemory({ files: { "claude-swarm.yml": FILE } }),
  Layer.succeed(SwarmCommand, { program: "muster", args: ["swarm"] }),
)

const reached = (prompt: string) =>
  Effect.flatMap(ScriptedAgents, ({ turns }) =>
    Effect.repeat(turns(prompt), { until: (found) => found.length > 0, schedule: Schedule.spaced("1 second") }),
  )

/** A run whose main is at work, and the connection that main would have started. */
const connect = Effect.fnUntraced(function* (options: Partial<ConnectionOptions> = {}) {
  const agents = yield* ScriptedAgents
  yield* (yield* MemoryMachine).install("muster", () => Effect.never)
  yield* agents.on("Slowly", [work("10 minutes")])
  const main = yield* Effect.forkScoped(startSwarm({ prompt: "Slowly lead" }))
  yield* reached("Slowly lead")
  const run = (yield* listSwarmRuns)[0]!
  const aide = (yield* readMembers(run))[1]!
  const connection = yield* openConnection({ run: run.folder, instanceId: aide.id, ...options })
  const historyAt = (prompt: string) => Effect.map(agents.turns(prompt), ([turn]) => turn!.history)
  return { ...connection, agents, main, run, aide, historyAt }
})

const test = (
  name: string,
  body: () => Effect.Effect<void, unknown, Effect.Effect.Context<ReturnType<typeof connect>>>,
) => it(name, () => Effect.runPromise(Effect.provide(Effect.scoped(body()), layer)))

test("tasks that arrive together run one after the other, in one conversation", () =>
  Effect.gen(function* () {
    const { task, historyAt } = yield* connect()
    const answers = yield* Effect.all([task({ prompt: "one" }), task({ prompt: "two" })], { concurrency: 2 })
    expect(answers.map(({ text }) => text)).toEqual(["Reply to: one", "Reply to: two"])
    expect(yield* historyAt("two")).toEqual(["one", "Reply to: one", "two"])
  }))

test("a task whose agent is killed fails, and the next goes on in the same conversation", () =>
  Effect.gen(function* () {
    const { task, agents, aide, historyAt } = yield* connect()
    const doomed = yield* Effect.fork(Effect.flip(task({ prompt: "Slowly aide" })))
    yield* reached("Slowly aide")
    yield* agents.crash(aide.id)
    expect((yield* Fiber.join(doomed)).message).toMatch(/^aide (failed|was interrupted)/)
    yield* task({ prompt: "again" })
    expect(yield* historyAt("again")).toContain("Slowly aide")
  }))

test("an instance whose transcript is gone starts afresh, and says so", () =>
  Effect.gen(function* () {
    const { task, aide, historyAt } = yield* connect()
    yield* task({ prompt: "one" })
    const { worker } = yield* (yield* Workers).close(aide.id)
    yield* (yield* FileSystem.FileSystem).remove(worker.transcriptPath!)
    expect((yield* task({ prompt: "two" })).notes).toEqual([expect.stringContaining("aide starts afresh")])
    expect(yield* historyAt("two")).toEqual(["two"])
  }))

test("a session given on the command line is resumed, but not after a reset", () =>
  Effect.gen(function* () {
    const workers = yield* Workers
    const { worker } = yield* workers.spawn({ prompt: "earlier", headless: true, worktree: false }, { wait: true })
    yield* workers.close(worker.id)
    const session = worker.sessionId!
    const { task, reset, run, aide, historyAt } = yield* connect({ session })
    yield* task({ prompt: "later" })
    expect(yield* historyAt("later")).toContain("earlier")

    yield* reset
    const reopened = yield* openConnection({ run: run.folder, instanceId: aide.id, session })
    expect(yield* reopened.session).toBeNull()
  }))

test("a task is refused while the limit of instances are running", () =>
  Effect.gen(function* () {
    const { task } = yield* connect()
    const registry = yield* SessionRegistry
    const main = (yield* registry.list)[0]!
    const others = Array.from({ length: MAX_RUNNING_INSTANCES - 1 }, (_, n) => ({
      type: "worker_started" as const,
      record: newRecord({ ...main, session_id: WorkerId.make(`other${n}`), name: `other${n}` }),
    }))
    yield* registry.update(() => Effect.succeed(others))
    expect((yield* Effect.flip(task({ prompt: "one more" }))).message).toContain("200 instances are running")
  }))

test("the end of the run closes every worker and frees the connection", () =>
  Effect.gen(function* () {
    const { task, main, run, runEnded } = yield* connect()
    yield* task({ prompt: "one" })
    yield* Fiber.interrupt(main)
    yield* runEnded
    expect(yield* (yield* Workers).list()).toEqual([])
    expect(yield* runningSwarms).toEqual([])
    expect(yield* showSwarmRun(run.id.slice(-8))).toMatchObject({
      state: "ended",
      instances: [{ calls: 1 }, { calls: 1 }],
    })
  }))
