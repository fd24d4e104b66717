import type { AgentName, Worker } from "@muster/contracts"
import { Effect, Stream } from "effect"
import { Conversations } from "../../history/Conversations.ts"
import { EventLog } from "../../log/EventLog.ts"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { Workers } from "../../workers/Workers.ts"
import { Gate } from "../script/Gate.ts"
import type { ModelRequest } from "../script/request.ts"
import { ask, fail, hold, remark, say, shell, type Step, think } from "../script/steps.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"

/** Runs the model behind an agent, and crashes the agent. `ScriptedAgents` is one, and `directorOf` gives one for real agents. */
export interface Director {
  readonly on: (prompt: string, steps: ReadonlyArray<Step>) => Effect.Effect<void>
  readonly turns: (prompt: string) => Effect.Effect<ReadonlyArray<ModelRequest>>
  readonly crash: (worker: string) => Effect.Effect<void, unknown>
}

/** An agent in one mode, and what it can do there. It must be set up to ask before it runs `touch`. */
export interface ConformanceSubject {
  readonly agent: AgentName
  /** `ask` is headless, with `ask`. */
  readonly mode: "terminal" | "headless" | "ask"
  /** What its requests and its conversation call a shell command. Default: any name will do. */
  readonly shellTool?: string
  /** The step that calls its shell tool, if the scripted model doesn't know that tool. */
  readonly shell?: (command: string) => Step
  /** It has a tool that asks the person a question. */
  readonly questions?: boolean
  /** A message can join its running turn. */
  readonly steers?: boolean
  /** The agent's own arguments, such as those that let it run `echo` unasked. */
  readonly args?: ReadonlyArray<string>
  /** It only pretends to run commands, as the in-memory agents do. */
  readonly pretends?: boolean
}

/** What `agentConformance` runs on. */
export type ConformanceServices = Workers | Conversations | EventLog | FileReader | ProcessTracker

/** It takes an idle worker and leaves it idle. */
interface Scenario {
  readonly name: string
  readonly isFor?: (subject: ConformanceSubject) => boolean | undefined
  readonly run: (
    worker: Worker,
    director: Director,
    subject: ConformanceSubject,
  ) => Effect.Effect<void, unknown, ConformanceServices>
}

const workers = Effect.serviceFunctions(Workers)
const asks = ({ mode }: ConformanceSubject): boolean => mode !== "headless"
const shellOf = (subject: ConformanceSubject, command: string, approval = false): Step =>
  subject.shell?.(command) ?? shell(command, { approval })

/** Scripts a prompt that is this worker's alone. */
const script = (
  { id }: Worker,
  director: Director,
  words: string,
  ...steps: ReadonlyArray<Step>
): Effect.Effect<string> => Effect.as(director.on(`${words} ${id}`, steps), `${words} ${id}`)

/** Starts a turn that stands still after these steps, until its gate is released. */
const startHeldTurn = Effect.fnUntraced(function* (
  worker: Worker,
  director: Director,
  words: string,
  before = [remark("On it.")],
) {
  const gate = new Gate()
  const prompt = yield* script(worker, director, words, ...before, hold(gate), say("Held."))
  const { messageId } = yield* workers.send(worker.id, prompt)
  yield* Effect.promise(() => gate.reached)
  return { gate, messageId }
})

/** Starts a turn that asks to make a file, and gives the request. */
const startAsking = Effect.fnUntraced(function* (
  worker: Worker,
  director: Director,
  subject: ConformanceSubject,
  word: string,
  ...then: ReadonlyArray<Step>
) {
  const file = `${word}-${worker.id}.txt`
  const prompt = yield* script(worker, director, word, shellOf(subject, `touch ${file}`, true), ...then)
  const { messageId, reply, worker: asking } = yield* workers.send(worker.id, prompt, { wait: true })
  const hasRun = Effect.flatMap(FileReader, ({ stat }) => Effect.map(stat(`${worker.cwd}/${file}`), Boolean))
  const outcome = Effect.map(workers.awaitReply(worker.id, messageId), (ended) => ended.reply?.outcome)
  return { file, reply, request: asking.waitingFor, hasRun, outcome }
})

const untilState = ({ id }: Worker, state: Worker["state"]): Effect.Effect<unknown, unknown, Workers> =>
  Effect.flatMap(Workers, ({ watch }) =>
    Stream.runHead(Stream.filter(watch(), (all) => all.some((worker) => worker.id === id && worker.state === state))),
  )

const processesOf = ({ id }: Worker): Effect.Effect<ReadonlyArray<unknown>, unknown, ProcessTracker> =>
  Effect.flatMap(ProcessTracker, ({ owned }) => owned({ workerId: id, roots: [] }))

const SCENARIOS: ReadonlyArray<Scenario> = [
  {
    name: "a turn gives its own reply, is logged once, and reads back as a conversation",
    run: Effect.fnUntraced(function* (worker, director, subject) {
      const { shellTool } = subject
      const log = yield* EventLog
      const { cursor } = yield* log.latest
      const prompt = yield* script(
        worker,
        director,
        "look around",
        think("Hm."),
        shellOf(subject, "echo ok"),
        say("Seen."),
      )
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
        toolCalls.map(({ name, result }) => [shellTool && name, result?.includes("ok")]),
      )
      yield* expectEqual([turn[0]?.content, calls, turn.at(-1)?.content], [prompt, [[shellTool, true]], "Seen."])
    }),
  },
  {
    name: "text that looks like a command, or holds quotes and several lines, reaches the model as it is",
    run: Effect.fnUntraced(function* ({ id }, director) {
      for (const start of ["!touch", "/help"]) {
        const text = `${start} ${id} it's "so" $(date) \`date\` $HOME\n\n👩‍💻 日本語 --flag;`
        const { reply } = yield* workers.send(id, text, { wait: true })
        yield* expectEqual([start, reply?.outcome, (yield* director.turns(text)).length], [start, "completed", 1])
      }
    }),
  },
  {
    name: "a message to a busy worker is queued, and goes once when the turn is over",
    run: Effect.fnUntraced(function* (worker, director) {
      const { gate } = yield* startHeldTurn(worker, director, "take your time", [])
      const next = yield* script(worker, director, "/then this", say("Next."))
      const sent = yield* workers.send(worker.id, next)
      yield* expectEqual([sent.delivery, sent.worker.state], ["queued", "busy"])
      gate.release()
      yield* expectEqual((yield* workers.awaitReply(worker.id, sent.messageId)).reply?.text, "Next.")
      yield* expectEqual((yield* director.turns(next)).length, 1)
    }),
  },
  {
    name: "a message sent now joins the running turn",
    isFor: ({ steers }) => steers,
    run: Effect.fnUntraced(function* (worker, director) {
      const { gate, messageId } = yield* startHeldTurn(worker, director, "go north")
      const text = yield* script(worker, director, "no, south", say("South."))
      const sent = yield* workers.send(worker.id, text, { now: true })
      gate.release()
      for (const id of [sent.messageId, messageId])
        yield* expectEqual((yield* workers.awaitReply(worker.id, id)).reply?.text, "South.")
      yield* expectEqual((yield* director.turns(text)).length, 1)
    }),
  },
  {
    name: "an API error fails the turn and leaves the worker idle with the error and its cause",
    run: Effect.fnUntraced(function* (worker, director) {
      const prompt = yield* script(worker, director, "break", fail(402, "No such luck"))
      const { reply, worker: after } = yield* workers.send(worker.id, prompt, { wait: true })
      yield* expectEqual(
        [reply?.outcome, reply?.cause, after.state, after.cause],
        ["failed", "account", "idle", "account"],
      )
      yield* expectTrue(after.lastError?.includes("No such luck") === true, `"${after.lastError}" to hold the error`)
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
    name: "a request names its call and takes no message; approving goes on, and denying ends the turn",
    isFor: asks,
    run: Effect.fnUntraced(function* (worker, director, subject) {
      const { shellTool, pretends } = subject
      for (const verb of ["approve", "deny"] as const) {
        const { file, request, outcome, hasRun } = yield* startAsking(worker, director, subject, verb)
        const { kind, tool, summary, answers } = request ?? {}
        yield* expectEqual<unknown>(
          [kind, shellTool && tool, summary?.includes(`touch ${file}`), answers],
          ["permission", shellTool, true, ["approve", "deny"]],
        )
        yield* expectEqual((yield* Effect.flip(workers.send(worker.id, "hello")))._tag, "WorkerWaitingError")
        yield* workers[verb](worker.id)
        yield* expectEqual(
          [yield* outcome, yield* hasRun],
          verb === "approve" ? ["completed", !pretends] : ["interrupted", false],
        )
      }
    }),
  },
  {
    name: "the reason for a refusal reaches the model",
    isFor: asks,
    run: Effect.fnUntraced(function* (worker, director, subject) {
      const reason = yield* script(worker, director, "Not on Fridays", say("Understood."))
      const answer = say(({ body, toolResults }) =>
        [body, ...toolResults].join().includes(reason) ? "Understood." : "Why?",
      )
      const { hasRun } = yield* startAsking(worker, director, subject, "refuse", answer)
      yield* workers.deny(worker.id, { reason })
      const { replies } = yield* workers.wait([worker.id])
      yield* expectEqual([replies[worker.id]?.text, yield* hasRun], ["Understood.", false])
    }),
  },
  {
    name: "an interrupt withdraws an open request",
    isFor: ({ mode }) => mode === "ask",
    run: Effect.fnUntraced(function* (worker, director, subject) {
      const { outcome, hasRun } = yield* startAsking(worker, director, subject, "withdraw")
      const { state } = yield* workers.interrupt(worker.id)
      yield* expectEqual([state, yield* outcome, yield* hasRun], ["idle", "interrupted", false])
    }),
  },
  {
    name: "a question shows its options, and its answer reaches the model",
    isFor: (subject) => asks(subject) && subject.questions,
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
    isFor: (subject) => !asks(subject),
    run: Effect.fnUntraced(function* (worker, director, subject) {
      const { shellTool } = subject
      const { reply, hasRun } = yield* startAsking(worker, director, subject, "try")
      yield* expectEqual(
        [reply?.outcome, reply?.denials.map(({ tool }) => shellTool && tool), yield* hasRun],
        ["completed", [shellTool], false],
      )
    }),
  },
  {
    name: "a crash in mid-turn stops the worker, and after a resume the model has the conversation",
    run: Effect.fnUntraced(function* (worker, director, subject) {
      const { mode } = subject
      const earlier = `remember ${worker.id}`
      const { sessionId } = (yield* workers.send(worker.id, earlier, { wait: true })).worker
      const held = mode === "ask" ? undefined : yield* startHeldTurn(worker, director, "go down")
      if (held === undefined) yield* startAsking(worker, director, subject, "crash")
      yield* director.crash(worker.id)
      yield* untilState(worker, "stopped")
      held?.gate.release()
      yield* expectEqual((yield* Effect.flip(workers.send(worker.id, "hello")))._tag, "WorkerStateError")
      const resumed = yield* workers.resume(worker.id)
      yield* expectEqual([resumed.state, resumed.waitingFor, resumed.sessionId], ["idle", null, sessionId])
      yield* workers.send(worker.id, `recall ${worker.id}`, { wait: true })
      const [request] = yield* director.turns(`recall ${worker.id}`)
      yield* expectTrue(request?.history.includes(earlier) === true, "the earlier prompt in the model's request")
    }),
  },
  {
    name: "a close leaves no process",
    run: (worker) =>
      Effect.andThen(
        workers.close(worker.id),
        Effect.flatMap(processesOf(worker), (left) => expectEqual(left, [])),
      ),
  },
]

/**
 * The rules that every agent must keep, for the abilities that this one has. Run them in order. Cases on one layer
 * share a worker, which the last case closes; after a failure, the next case gets a new one.
 */
export const agentConformance = <R = never>(
  subject: ConformanceSubject,
  director: Effect.Effect<Director, never, R>,
): ReadonlyArray<ContractCase<ConformanceServices | R>> => {
  const { agent, mode, args } = subject
  const name = `conformance-${agent}-${mode}`
  const shared = Effect.gen(function* () {
    const open = (yield* workers.list()).find((worker) => worker.name === name)
    const request = { name, agent, args, headless: mode !== "terminal", ask: mode === "ask", worktree: false }
    return open ?? (yield* workers.spawn(request)).worker
  })
  return SCENARIOS.filter(({ isFor = () => true }) => isFor(subject)).map((scenario) => ({
    name: scenario.name,
    run: Effect.flatMap(Effect.all([shared, director]), ([worker, directing]) =>
      Effect.onError(scenario.run(worker, directing, subject), () =>
        Effect.ignoreLogged(workers.close(worker.id, { force: true })),
      ),
    ),
  }))
}
