import type { Worker } from "@muster/contracts"
import { Effect, Stream } from "effect"
import { DOUBLES } from "../agents/doubles.ts"
import { Conversations } from "../../history/Conversations.ts"
import { EventLog } from "../../log/EventLog.ts"
import { Workers } from "../../workers/Workers.ts"
import { Gate } from "../script/Gate.ts"
import type { ModelRequest } from "../script/request.ts"
import { ask, defaultReply, fail, hold, remark, say, shell, type Step, think } from "../script/steps.ts"
import { expectEqual, expectTrue } from "./case.ts"

/** What a scenario needs beside `Workers`: the scripted agents give it, and so do the real ones with the scripted model. */
export interface Director {
  readonly on: (prompt: string, steps: ReadonlyArray<Step>) => Effect.Effect<void>
  readonly turns: (prompt: string) => Effect.Effect<ReadonlyArray<ModelRequest>>
  readonly crash: (worker: string) => Effect.Effect<void, unknown>
}

/** Holds the in-memory agents to the real ones. Each takes an idle worker and leaves it idle. */
export interface Scenario {
  readonly name: string
  /** Default: both. */
  readonly mode?: "terminal" | "headless"
  readonly run: (worker: Worker, director: Director) => Effect.Effect<void, unknown, Workers | Conversations | EventLog>
}

const workers = Effect.serviceFunctions(Workers)

/** Scripts a prompt that is this worker's alone. */
const script = (
  { id }: Worker,
  director: Director,
  words: string,
  ...steps: ReadonlyArray<Step>
): Effect.Effect<string> => Effect.as(director.on(`${words} ${id}`, steps), `${words} ${id}`)

/** Starts a turn that stands still, after some output, until its gate is released. */
const startHeldTurn = Effect.fnUntraced(function* (worker: Worker, director: Director, words: string) {
  const gate = new Gate()
  const prompt = yield* script(worker, director, words, remark("On it."), hold(gate), say("Held."))
  const { messageId } = yield* workers.send(worker.id, prompt)
  yield* Effect.promise(() => gate.reached)
  return { gate, prompt, messageId }
})

const untilState = ({ id }: Worker, state: Worker["state"]): Effect.Effect<unknown, unknown, Workers> =>
  Effect.flatMap(Workers, ({ watch }) =>
    Stream.runHead(Stream.filter(watch(), (all) => all.some((worker) => worker.id === id && worker.state === state))),
  )

export const workerScenarios: ReadonlyArray<Scenario> = [
  {
    name: "a turn gives its own reply, is logged once, and reads back as a conversation",
    run: Effect.fnUntraced(function* (worker, director) {
      const log = yield* EventLog
      const { cursor } = yield* log.latest
      const prompt = yield* script(worker, director, "look around", think("Hm."), shell("echo ok"), say("Seen."))
      const { delivery, reply, worker: after } = yield* workers.send(worker.id, prompt, { wait: true })
      yield* expectEqual(
        [delivery, reply?.text, reply?.outcome, after.state],
        ["recorded", "Seen.", "completed", "idle"],
      )
      const own = (yield* log.read({ after: cursor })).events.filter(({ worker_id }) => worker_id === worker.id)
      const types = own.map(({ type }) => type).filter((type) => type !== "worker_updated")
      yield* expectEqual(types, ["worker_active", "worker_idle"])
      const { messages } = yield* (yield* Conversations).read({ path: after.transcriptPath ?? "" })
      const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user"))
      const calls = turn.flatMap(({ toolCalls = [] }) =>
        toolCalls.map(({ name, result }) => [name, result?.includes("ok")]),
      )
      yield* expectEqual(
        [turn[0]?.content, calls, turn.at(-1)?.content],
        [prompt, [[DOUBLES.get(worker.agent)?.shellTool, true]], "Seen."],
      )
    }),
  },
  {
    name: "a message to a busy worker is queued, and goes once when the turn is over",
    run: Effect.fnUntraced(function* (worker, director) {
      const { gate } = yield* startHeldTurn(worker, director, "take your time")
      const next = `/then this ${worker.id}`
      const sent = yield* workers.send(worker.id, next)
      yield* expectEqual([sent.delivery, sent.worker.state], ["queued", "busy"])
      gate.release()
      yield* expectEqual((yield* workers.awaitReply(worker.id, sent.messageId)).reply?.text, defaultReply(next))
      yield* expectEqual((yield* director.turns(next)).length, 1)
    }),
  },
  {
    name: "an API error fails the turn and leaves the worker idle with the error",
    run: Effect.fnUntraced(function* (worker, director) {
      const { reply, worker: after } = yield* workers.send(
        worker.id,
        yield* script(worker, director, "break", fail(500)),
        { wait: true },
      )
      yield* expectEqual([reply?.outcome, after.state, after.lastError !== null], ["failed", "idle", true])
    }),
  },
  {
    name: "an interrupt ends the turn as interrupted",
    run: Effect.fnUntraced(function* (worker, director) {
      const { gate, messageId } = yield* startHeldTurn(worker, director, "never finish")
      yield* expectEqual((yield* workers.interrupt(worker.id)).state, "idle")
      yield* expectEqual((yield* workers.awaitReply(worker.id, messageId)).reply?.outcome, "interrupted")
      gate.release()
    }),
  },
  {
    name: "a permission dialog names its call and takes no message; approving goes on, and denying ends the turn",
    mode: "terminal",
    run: Effect.fnUntraced(function* (worker, director) {
      for (const [verb, outcome] of [
        ["approve", "completed"],
        ["deny", "interrupted"],
      ] as const) {
        const prompt = yield* script(worker, director, verb, shell(`touch ${verb}.txt`, { approval: true }))
        const { messageId, worker: asking } = yield* workers.send(worker.id, prompt, { wait: true })
        const { kind, tool, summary, answers } = asking.waitingFor ?? {}
        const expected: ReadonlyArray<unknown> = [
          "permission",
          DOUBLES.get(worker.agent)?.shellTool,
          true,
          ["approve", "deny"],
        ]
        yield* expectEqual([kind, tool, summary?.includes(`touch ${verb}.txt`), answers], expected)
        yield* expectEqual((yield* Effect.flip(workers.send(worker.id, "hello")))._tag, "WorkerWaitingError")
        yield* workers[verb](worker.id)
        yield* expectEqual((yield* workers.awaitReply(worker.id, messageId)).reply?.outcome, outcome)
      }
    }),
  },
  {
    name: "a question shows its options, and its answer reaches the model",
    mode: "terminal",
    run: Effect.fnUntraced(function* (worker, director) {
      const echo = say(({ toolResults }) => toolResults.join())
      const prompt = yield* script(worker, director, "choose", ask("Which colour?", ["Red", "Blue"]), echo)
      const { messageId, worker: asking } = yield* workers.send(worker.id, prompt, { wait: true })
      const { kind, question, options } = asking.waitingFor ?? {}
      yield* expectEqual([kind, question, options], ["question", "Which colour?", ["Red", "Blue"]])
      yield* workers.answer(worker.id, "blue")
      const text = (yield* workers.awaitReply(worker.id, messageId)).reply?.text ?? ""
      yield* expectTrue(text.includes("Blue"), `"${text}" to hold the answer`)
    }),
  },
  {
    name: "a call that needs approval is refused, and the reply says so",
    mode: "headless",
    run: Effect.fnUntraced(function* (worker, director) {
      const prompt = yield* script(worker, director, "try", shell("touch x.txt", { approval: true }))
      const { reply } = yield* workers.send(worker.id, prompt, { wait: true })
      yield* expectEqual(
        [reply?.outcome, reply?.denials.map(({ tool }) => tool)],
        ["completed", [DOUBLES.get(worker.agent)?.shellTool]],
      )
    }),
  },
  {
    name: "a crash in mid-turn stops the worker, and after a resume the model has the conversation",
    run: Effect.fnUntraced(function* (worker, director) {
      const earlier = `remember ${worker.id}`
      const { sessionId } = (yield* workers.send(worker.id, earlier, { wait: true })).worker
      const { gate } = yield* startHeldTurn(worker, director, "go down")
      yield* director.crash(worker.id)
      yield* untilState(worker, "stopped")
      gate.release()
      yield* expectEqual((yield* Effect.flip(workers.send(worker.id, "hello")))._tag, "WorkerStateError")
      const resumed = yield* workers.resume(worker.id)
      yield* expectEqual([resumed.state, resumed.sessionId], ["idle", sessionId])
      yield* workers.send(worker.id, `recall ${worker.id}`, { wait: true })
      const [request] = yield* director.turns(`recall ${worker.id}`)
      yield* expectTrue(request?.history.includes(earlier) === true, "the earlier prompt in the model's request")
    }),
  },
]
