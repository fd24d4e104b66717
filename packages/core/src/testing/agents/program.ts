import type { FileSystem } from "@effect/platform"
import type { AgentName } from "@muster/contracts"
import { Effect, Exit, Fiber, FiberHandle, Queue, type Scope, Stream } from "effect"
import { agentNamed, type Agents } from "../../agents/Agents.ts"
import { type JsonObject, object } from "../../agents/json.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { parseJson } from "../../system/lines.ts"
import { MemoryMachine, type MemoryProcess, type TerminalInput } from "../MemoryMachine.ts"
import type { ModelRequest } from "../script/request.ts"
import type { Call } from "../script/steps.ts"
import {
  type AgentDouble,
  type Invocation,
  jsonLines,
  REFUSED,
  type Result,
  type Server,
  type TerminalDouble,
  valueAfter,
} from "./AgentDouble.ts"
import { type Intent, TerminalUi } from "./TerminalUi.ts"
import { type AgentStep, MOMENT, playTurn, type Stage } from "./turn.ts"

/** What the agents of one machine share. */
export interface World {
  readonly scriptFor: (request: ModelRequest) => ReadonlyArray<AgentStep>
  readonly resultOf: (call: Call, cwd: string) => Effect.Effect<Result>
  /** Whether an agent may start in the folder without asking. */
  readonly trusts: (cwd: string) => boolean
  readonly trust: (cwd: string) => void
  /** The prompts and replies of a session. */
  readonly historyOf: (sessionId: string) => Array<string>
  /** Later ids sort after earlier ones. */
  readonly nextId: () => string
}

type Needs = Agents | FileSystem.FileSystem | FileReader | MemoryMachine | Scope.Scope

interface Run {
  readonly agent: AgentName
  readonly double: AgentDouble
  readonly self: MemoryProcess
  readonly world: World
}

const INTERRUPTED = { type: "end", outcome: "interrupted", text: "" } as const
const LINES_SHOWN = 4

const needsApproval = ({ self, double }: Run, call: Call): call is Extract<Call, { type: "shell" }> =>
  call.type === "shell" && call.approval && !self.argv.some((word) => double.skipsPermissions?.test(word))

/** A session in which nobody can be asked. */
const openStage = Effect.fnUntraced(function* (run: Run, invocation: Invocation) {
  const { agent, double, self, world } = run
  const machine = yield* MemoryMachine
  const { variable = "", fallback } = (yield* Effect.orDie(agentNamed(agent))).home
  const home = self.env[variable] ?? fallback.replace("~", () => self.env.HOME ?? "")
  const sessionId = invocation.resume ?? invocation.sessionId ?? world.nextId()
  const history = world.historyOf(sessionId)
  const constant = { agent, sessionId, model: valueAfter(self.argv, "--model") ?? "default", system: "", body: "" }
  const stage: Stage = {
    session: yield* double.open(self, { id: sessionId, home }, invocation),
    history,
    steering: [],
    nextId: world.nextId,
    ask: (prompt) =>
      Effect.sync(() => {
        const request: ModelRequest = {
          ...constant,
          kind: "turn",
          prompt,
          history: [...history],
          toolResults: [],
          tools: [],
        }
        return [request, world.scriptFor(request)]
      }),
    perform: (call) =>
      call.type === "question" || needsApproval(run, call) ? Effect.succeed(REFUSED) : world.resultOf(call, self.cwd),
    // The signal waits for this very fiber to end, so another must send it.
    crash: Effect.zipRight(Effect.forkDaemon(machine.killGroup(self.group)), Effect.never),
  }
  yield* stage.session.signal("idle")
  return stage
})

const recordingInterrupt = ({ self }: Run, stage: Stage, prompt: string): ReturnType<typeof playTurn> =>
  Effect.onInterrupt(playTurn(stage, prompt), () =>
    self.endedBy === "SIGKILL" ? Effect.void : Effect.orDie(stage.session.record(INTERRUPTED)),
  )

const runHeadless = Effect.fnUntraced(function* (run: Run, invocation: Invocation) {
  const outcome = yield* recordingInterrupt(run, yield* openStage(run, invocation), run.self.stdin.trim())
  return outcome === "completed" ? 0 : 1
})

/** Serves a relay until its input ends. */
const runServer = Effect.fnUntraced(function* (run: Run, invocation: Invocation) {
  const { double, self, world } = run
  const context = yield* Effect.context<Needs>()
  const answers = yield* Queue.unbounded<JsonObject>()
  const turn = yield* FiberHandle.make()
  let stage: Stage | undefined
  let isInTurn = false
  const write = (...records: ReadonlyArray<object>): Effect.Effect<void> => self.stdout(jsonLines(records))

  const served = (plain: Stage): Stage => ({
    ...plain,
    session: {
      ...plain.session,
      record: (happening) =>
        Effect.andThen(plain.session.record(happening), () => {
          isInTurn &&= happening.type !== "end"
          return write(...server.tell(happening))
        }),
    },
    perform: Effect.fnUntraced(function* (call, id) {
      const given = call.type === "question" || needsApproval(run, call) ? yield* server.ask(call, id) : undefined
      return given ?? (yield* world.resultOf(call, self.cwd))
    }),
  })
  const server: Server = double.serve({
    write,
    open: Effect.fnUntraced(function* (resume) {
      const sessionId = resume ?? invocation.resume ?? invocation.sessionId ?? world.nextId()
      stage = served(yield* openStage(run, { ...invocation, sessionId, resume: resume ?? invocation.resume }))
      return sessionId
    }, Effect.provide(context)),
    prompt: Effect.fnUntraced(function* (text) {
      if (stage === undefined || isInTurn) return void stage?.steering.push(text.trim())
      isInTurn = true
      yield* FiberHandle.run(turn, recordingInterrupt(run, stage, text.trim()))
    }),
    interrupt: FiberHandle.clear(turn),
    request: (record) => Effect.zipRight(Effect.zipRight(Queue.takeAll(answers), write(record)), Queue.take(answers)),
    answer: (answer) => Queue.offer(answers, answer),
  })
  yield* Stream.runForEach(self.lines, (line) => server.hear(object(parseJson(line))))
  return 0
})

/** Puts a person in front of the stage. Refusing a call or a question interrupts the turn. */
const withDialogs = (run: Run, double: TerminalDouble, ui: TerminalUi, stage: Stage): Stage => ({
  ...stage,
  perform: Effect.fnUntraced(function* (call) {
    const { signal } = stage.session
    if (call.type === "question") {
      const choice = yield* ui.choose(double.questionMenu(call.question, call.options), signal("question"))
      const answer = typeof choice === "number" ? call.options[choice] : choice
      return answer === undefined ? yield* Effect.interrupt : yield* Effect.as(signal("busy"), { text: answer })
    }
    if (needsApproval(run, call)) {
      if ((yield* ui.choose(double.permissionMenu(call.command), signal("permission"))) !== 0) yield* Effect.interrupt
      yield* signal("busy")
    }
    return yield* run.world.resultOf(call, run.self.cwd)
  }),
})

const runInteractive = Effect.fnUntraced(function* (run: Run, double: TerminalDouble, invocation: Invocation) {
  const { self, world } = run
  // In the foreground there is a terminal too, but no pane through which to reach it.
  const terminal = self.terminal ?? { input: yield* Queue.unbounded<TerminalInput>(), title: "", screen: "" }
  const ui = new TerminalUi(terminal, double.inputMarker)
  const intents = yield* Queue.unbounded<Intent>()
  yield* Queue.take(terminal.input).pipe(
    Effect.map((input) => ui.take(input)),
    Effect.tap((intent) => intent && Queue.offer(intents, intent)),
    Effect.forever,
    Effect.forkScoped,
  )
  if (!world.trusts(self.cwd) && (yield* ui.choose(double.trustMenu)) !== double.trustMenu.accept) return 1
  world.trust(self.cwd)
  ui.draw()

  let stage = withDialogs(run, double, ui, yield* openStage(run, invocation))
  let turn: Fiber.Fiber<unknown, unknown> | undefined
  const finish = Effect.fnUntraced(function* (exit: Exit.Exit<unknown, unknown>) {
    if (self.endedBy !== undefined) return
    if (Exit.isInterrupted(exit)) yield* stage.session.record(INTERRUPTED)
    turn = undefined
    ui.said = stage.history.slice(-LINES_SHOWN).map((text) => `• ${text.replace(/\s+/g, " ")}`)
    ui.draw()
    yield* stage.session.signal("idle")
    yield* Queue.offerAll(
      intents,
      stage.steering.splice(0).map((submit) => ({ submit })),
    )
  }, Effect.orDie)

  const prompt = valueAfter(self.argv, "--")
  if (prompt !== undefined) yield* Queue.offer(intents, { submit: prompt })
  while (true) {
    const intent = yield* Queue.take(intents)
    if (intent === "interrupt") yield* Fiber.interrupt(turn ?? Fiber.void)
    // A space before it, or a long paste's line feeds after it, keeps a slash from starting a command.
    else if (/^\/[^\n]*$/.test(intent.submit)) {
      const command = intent.submit.trim()
      if (command === "/exit" || command === "/quit") return 0
      const fresh = { ...invocation, resume: undefined, sessionId: undefined }
      if (command === double.newSessionCommand) stage = withDialogs(run, double, ui, yield* openStage(run, fresh))
    } else if (turn !== undefined) stage.steering.push(intent.submit.trim())
    else turn = yield* playTurn(stage, intent.submit.trim()).pipe(Effect.onExit(finish), Effect.exit, Effect.forkScoped)
  }
})

/** An agent's whole life, from its command line to its exit code. */
export const runAgent = (
  agent: AgentName,
  double: AgentDouble,
  world: World,
  self: MemoryProcess,
): Effect.Effect<number, unknown, Needs> => {
  const run = { agent, double, self, world }
  const invocation = run.double.invocation(self.argv.slice(1))
  const life: Effect.Effect<number, unknown, Needs> =
    invocation.mode === "protocol"
      ? runServer(run, invocation)
      : invocation.mode === "terminal" && double.terminal
        ? runInteractive(run, double.terminal, invocation)
        : runHeadless(run, invocation)
  return Effect.delay(life, MOMENT).pipe(
    Effect.catchIf(
      (complaint) => typeof complaint === "string",
      (complaint) => Effect.as(self.stderr(`${complaint}\n`), 1),
    ),
  )
}
