import { type Duration, Effect } from "effect"
import type { ModelRequest } from "../script/request.ts"
import { type Call, unscripted, type Step } from "../script/steps.ts"
import type { DoubleSession, Happening, Result } from "./AgentDouble.ts"

/** The scripted model's steps, and two more that only an in-memory agent can take. */
export type AgentStep =
  Step | { readonly type: "work"; readonly duration: Duration.DurationInput } | { readonly type: "crash" }

/** Stays busy, and silent, for that long on the clock. */
export const work = (duration: Duration.DurationInput): AgentStep => ({ type: "work", duration })

/** Dies as if by SIGKILL. */
export const crash = (): AgentStep => ({ type: "crash" })

/** Nothing that an agent does takes no time, and muster orders turns by their times. */
export const MOMENT = "20 millis"

/** What a turn needs of the agent that plays it. */
export interface Stage {
  readonly session: DoubleSession
  /** The conversation's prompts and replies so far. The turn adds its own. */
  readonly history: Array<string>
  /** Prompts that arrived during the turn. It takes them in after its next step. */
  readonly steering: Array<string>
  /** Logs a prompt's request, and gives its script. */
  readonly ask: (prompt: string) => Effect.Effect<readonly [ModelRequest, ReadonlyArray<AgentStep>]>
  readonly perform: (call: Call, id: string) => Effect.Effect<Result, unknown>
  readonly nextId: () => string
  readonly crash: Effect.Effect<never>
}

type Ending = Omit<Extract<Happening, { type: "end" }>, "type">

const playCall = Effect.fnUntraced(function* ({ session, perform, nextId }: Stage, call: Call) {
  const id = nextId()
  yield* session.record({ type: "call", id, call })
  const result = yield* perform(call, id)
  yield* session.record({ type: "result", id, call, ...result })
  return result.text
})

/** Undefined if a steering prompt cut the script short. */
const playScript = Effect.fnUntraced(function* (stage: Stage, prompt: string) {
  const [opening, script] = yield* stage.ask(prompt)
  const toolResults: Array<string> = []
  const request = { ...opening, toolResults }
  let answer: string | undefined
  for (const step of script) {
    yield* Effect.sleep(step.type === "work" ? step.duration : MOMENT)
    if (step.type === "crash") yield* stage.crash
    if (step.type === "hold") yield* Effect.promise(() => step.gate.pass())
    if (step.type === "fail")
      return {
        outcome: "failed",
        text: `API Error: ${step.status} ${step.message}`,
        failure: step,
      } satisfies Ending
    if (step.type === "call")
      for (const call of step.calls.map((make) => make(request))) toolResults.push(yield* playCall(stage, call))
    if (step.type === "output") {
      const output = step.output(request)
      yield* stage.session.record({ type: "output", output })
      if (output.type === "text") stage.history.push(output.text)
      if (output.type === "text" && output.final) answer = output.text
    }
    if (stage.steering.length > 0) return undefined
  }
  if (answer === undefined) {
    answer = unscripted(request)
    yield* Effect.delay(
      stage.session.record({ type: "output", output: { type: "text", text: answer, final: true } }),
      MOMENT,
    )
    stage.history.push(answer)
  }
  return { outcome: "completed", text: answer } satisfies Ending
})

/** Plays a prompt's script, and that of each prompt that steers it. An interrupt is the caller's to write down. */
export const playTurn = Effect.fnUntraced(function* (stage: Stage, first: string) {
  yield* stage.session.signal("busy")
  let ending: Ending | undefined
  for (let text: string | undefined = first, steers = false; text !== undefined; text = stage.steering.shift()) {
    yield* stage.session.record({ type: "prompt", text, steers })
    stage.history.push(text)
    // A script that throws fails its turn, with the error as the message.
    ending = yield* Effect.catchAllDefect(playScript(stage, text), (error) =>
      Effect.succeed<Ending>({ outcome: "failed", text: `The script failed: ${String(error)}` }),
    )
    steers = true
  }
  if (ending !== undefined) yield* stage.session.record({ type: "end", ...ending })
  return ending?.outcome
})
