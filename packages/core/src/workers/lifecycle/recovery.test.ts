import { describe, expect } from "@effect/vitest"
import { EventLogError, type SpawnRequest, TerminalError, WorktreeError } from "@muster/contracts"
import { Context, Effect, Fiber, Stream, TestClock } from "effect"
import { Agents, EventLog, FileReader, TerminalBackend, Workers, Worktrees } from "../../internal.ts"
import { work } from "../../testing/index.ts"
import {
  agents,
  elsewhere,
  events,
  files,
  machine,
  processes,
  prompts,
  tagOf,
  test,
  typeInto,
  workers,
} from "../fixtures/inMemory.ts"

const CUT_OFF = { outcome: "failed", cutOff: true, text: expect.stringContaining("cut off") }
const waitFor = (name: string) =>
  Effect.map(workers.wait([name]), ({ workers: [worker], replies }) => ({
    worker: worker!,
    reply: replies[worker!.id],
  }))

for (const agent of ["claude", "codex"])
  for (const headless of [false, true])
    describe(`${agent}, ${headless ? "headless" : "in a terminal"}, after a crash in mid-turn`, () => {
      const inSecondTurn = Effect.gen(function* () {
        yield* agents.on("second", [work("1 hour")])
        yield* workers.spawn({ name: "ada", agent, headless, prompt: "first" }, { wait: true })
        return yield* workers.send("ada", "second")
      })

      test("the turn has failed with that cause, until another one starts", function* () {
        const { messageId } = yield* inSecondTurn
        const waiting = yield* Effect.fork(elsewhere(workers.awaitReply("ada", messageId)))
        yield* agents.crash("ada")
        expect((yield* Fiber.join(waiting)).reply).toMatchObject(CUT_OFF)
        const worker = { cutOff: true, lastError: CUT_OFF.text }
        expect(yield* waitFor("ada")).toMatchObject({ worker: { ...worker, state: "stopped" }, reply: CUT_OFF })
        expect((yield* events).at(-1)).toMatchObject({ type: "worker_stopped", data: { outcome: "failed" } })

        yield* workers.resume("ada")
        expect(yield* waitFor("ada")).toMatchObject({ worker: { ...worker, state: "idle" }, reply: CUT_OFF })
        const after = yield* workers.send("ada", "third", { wait: true })
        expect([after.worker.cutOff, after.worker.lastError]).toEqual([undefined, null])
      })

      test("held messages stay back, later ones pass them, and a plain resume lets them go", function* () {
        yield* inSecondTurn
        yield* workers.send("ada", "follow-up")
        yield* agents.crash("ada")
        yield* workers.resume("ada", { hold: true })
        yield* TestClock.adjust("1 minute")
        expect((yield* waitFor("ada")).worker.queued).toMatchObject([{ preview: "follow-up", held: true }])
        yield* workers.send("ada", "finish it", { wait: true })
        yield* workers.resume("ada")
        yield* workers.wait(["ada"])
        expect(yield* prompts).toEqual(["first", "second", "finish it", "follow-up"])
      })

      test("a forced close leaves that turn as the last, and not the one before", function* () {
        yield* inSecondTurn
        yield* workers.close("ada", { force: true })
        yield* workers.resume("ada")
        expect((yield* waitFor("ada")).reply).toMatchObject({ outcome: "interrupted" })
      })
    })

const spawn = (request: SpawnRequest = {}) => workers.spawn({ name: "ada", ...request })

test("closing a spawn that failed spares a retry of the same name", function* () {
  yield* machine.install("codex", () => Effect.succeed(2))
  yield* Effect.flip(spawn({ agent: "codex" }))
  const failed = (yield* events)[0]!.worker_id ?? (yield* events)[1]!.worker_id!
  const { worktree } = (yield* spawn()).worker
  yield* workers.close(failed, { discard: true })
  expect(yield* files.exists(worktree!.path)).toBe(true)
  expect(yield* tagOf(workers.resume(failed))).toBe("WorkerStateError")
})

test("a spawn that is repeated by its key finishes undoing the one that failed", function* () {
  const [worktrees, terminal] = [yield* Worktrees, yield* TerminalBackend]
  const failing = Context.make(TerminalBackend, {
    ...terminal,
    open: () => new TerminalError({ message: "gone" }),
  }).pipe(Context.add(Worktrees, { ...worktrees, release: () => new WorktreeError({ message: "git was killed" }) }))
  yield* Effect.flip(Effect.provide(elsewhere(workers.spawn({ name: "ada" }, { key: "k" })), failing))
  expect(yield* worktrees.list()).toMatchObject([{ branch: "ada" }])
  const { worker } = yield* workers.spawn({ name: "ada" }, { key: "k" })
  expect(yield* worktrees.list()).toMatchObject([{ branch: "ada", worker: { id: worker.id } }])
  expect((yield* events).filter(({ type }) => type === "worker_closed")).toHaveLength(1)
})

test("closing a worker a second time spares a later one in the same folder", function* () {
  const first = (yield* spawn()).worker
  yield* workers.close("ada")
  const { worktree } = (yield* spawn()).worker
  yield* workers.close(first.id, { discard: true })
  expect(yield* files.exists(worktree!.path)).toBe(true)
})

test("a message that a close overtakes is not reported as queued", function* () {
  yield* spawn()
  const [reader, other] = [yield* FileReader, yield* Workers]
  let listings = 0
  // The second listing of the outbox is the one that names the new message, after the worker was checked.
  const list: typeof reader.list = (path) =>
    path.endsWith("/outbox/") && ++listings === 2
      ? Effect.andThen(Effect.orDie(other.close("ada")), reader.list(path))
      : reader.list(path)
  const send = Effect.provideService(elsewhere(workers.send("ada", "late")), FileReader, { ...reader, list })
  expect((yield* Effect.flip(send)).message).toContain("was closed before")
  yield* workers.resume("ada")
  expect([(yield* waitFor("ada")).worker.queued, yield* prompts]).toEqual([[], []])
})

test("a runner outlasts errors that pass", function* () {
  yield* agents.on("slow", [work("1 minute")])
  yield* spawn({ prompt: "slow" })
  yield* elsewhere(workers.send("ada", "next"))
  const terminal = yield* TerminalBackend
  let failures = 3
  const list: typeof terminal.list = (server) =>
    Effect.suspend(() =>
      failures > 0 && calls++ > 1 && failures-- ? new TerminalError({ message: "busy" }) : terminal.list(server),
    )
  let calls = 0
  yield* Effect.provideService(elsewhere(workers.drain("ada")), TerminalBackend, { ...terminal, list })
  expect([failures, yield* prompts]).toEqual([0, ["slow", "next"]])
})

test(
  "a notifier whose stream fails goes on from where it was",
  function* () {
    const notices: Array<string | undefined> = []
    yield* machine.install("sh", (self) => Effect.sync(() => notices.push(self.env.MUSTER_EVENT) && 0))
    yield* spawn()
    const log = yield* EventLog
    let streams = 0
    const follow: typeof log.follow = (query) =>
      streams++ === 0
        ? Stream.fail(new EventLogError({ reason: "Io", message: "A passing fault." }))
        : log.follow(query)
    const watch = Effect.flatMap(Workers, ({ watch }) => Stream.runDrain(watch()))
    yield* Effect.fork(Effect.provideService(elsewhere(watch), EventLog, { ...log, follow }))
    yield* TestClock.adjust("1 second")
    yield* workers.send("ada", "hello", { wait: true })
    yield* TestClock.adjust("1 minute")
    expect(notices).toEqual(["finished"])
  },
  { overrides: { notify: "true" } },
)

test("a person's own prompt is not taken for a message that the agent dropped", function* () {
  yield* spawn()
  const terminal = yield* TerminalBackend
  const dropping = { ...terminal, paste: () => Effect.void }
  const send = Effect.provideService(elsewhere(workers.send("ada", "yes", { wait: true })), TerminalBackend, dropping)
  const sending = yield* Effect.fork(Effect.flip(send))
  yield* TestClock.adjust("1 second")
  yield* typeInto("ada", "yes, but only the first")
  expect((yield* Fiber.join(sending)).message).toContain("did not record")
})

describe("a process that lacks", () => {
  const lackings = {
    "the agent": Effect.flatMap(Agents, (all) =>
      Effect.succeed(Effect.provideService(Agents, { ...all, get: () => all.get("other") })),
    ),
    "the terminal": Effect.map(TerminalBackend, (terminal) =>
      Effect.provideService(TerminalBackend, { ...terminal, owns: () => false }),
    ),
  }
  for (const [what, lacking] of Object.entries(lackings))
    test(`${what} of a worker says so, and changes nothing`, function* () {
      const { worktree } = (yield* spawn()).worker
      const [before, without] = [yield* events, yield* lacking]
      const [listed] = yield* without(elsewhere(workers.list()))
      expect(listed).toMatchObject({
        state: "unknown",
        evidence: { detail: expect.stringMatching(/no agent|lacks the terminal/) },
      })
      const actions = [
        workers.send("ada", "hi"),
        workers.note("ada", "x"),
        workers.resume("ada"),
        workers.close("ada", { force: true, discard: true }),
      ]
      for (const action of actions)
        expect((yield* Effect.flip(without(elsewhere(action)))).message).toBe(listed!.evidence.detail)
      expect([yield* events, (yield* processes).length, yield* files.exists(worktree!.path)]).toEqual([before, 1, true])
    })
})
