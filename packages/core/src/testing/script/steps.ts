import type { FailureCause } from "@muster/contracts"
import type { Gate } from "./Gate.ts"
import { isReview, type ModelRequest, taskOf } from "./request.ts"

/** A tool call's arguments. */
export type ToolInput = Readonly<Record<string, unknown>>

export type Output =
  | { readonly type: "text"; readonly text: string; readonly final: boolean }
  | { readonly type: "thinking"; readonly text: string }

/** A tool call as the script means it, which each agent words in its own way. */
export type Call =
  | { readonly type: "shell"; readonly command: string; readonly approval: boolean; readonly background: boolean }
  | { readonly type: "tool"; readonly server?: string; readonly name: string; readonly input: ToolInput }
  | { readonly type: "question"; readonly question: string; readonly options: ReadonlyArray<string> }
  | { readonly type: "subagent"; readonly prompt: string }

/** A value, or a function that computes it from the request in which it is due, such as from `toolResults`. */
export type Computed<A> = A | ((request: ModelRequest) => A)

/** A reply of the model that calls tools. */
export interface CallStep {
  readonly type: "call"
  readonly calls: ReadonlyArray<(request: ModelRequest) => Call>
}

/** One thing that the model does in a turn. The steps after a tool call run once its result is back. */
export type Step =
  | { readonly type: "output"; readonly output: (request: ModelRequest) => Output; readonly msPerWord?: number }
  | CallStep
  | { readonly type: "hold"; readonly gate: Gate }
  | Failure

export interface Failure {
  readonly type: "fail"
  readonly status: number
  readonly message: string
  /** Each provider has its own form for it. Without one, this is a plain HTTP error. */
  readonly cause?: FailureCause
  /** Epoch seconds. */
  readonly resetSeconds?: number
}

const textOf = (text: Computed<string>, request: ModelRequest): string =>
  typeof text === "function" ? text(request) : text
const inputOf = (input: Computed<ToolInput>, request: ModelRequest): ToolInput =>
  typeof input === "function" ? input(request) : input

const calling = (call: (request: ModelRequest) => Call): CallStep => ({ type: "call", calls: [call] })

/** The turn's answer. A script that ends without one gets the default reply. */
export const say = (text: Computed<string>): Step => ({
  type: "output",
  output: (request) => ({ type: "text", text: textOf(text, request), final: true }),
})

/** The turn's answer, streamed with a pause before each word. */
export const saySlowly = (text: string, msPerWord: number): Step => ({
  type: "output",
  output: () => ({ type: "text", text, final: true }),
  msPerWord,
})

/** Text in the middle of a turn, which is not its answer. */
export const remark = (text: string): Step => ({ type: "output", output: () => ({ type: "text", text, final: false }) })

/** Thinks aloud: a thinking block, or a reasoning summary. */
export const think = (text: string): Step => ({ type: "output", output: () => ({ type: "thinking", text }) })

/** How `shell` has its command run. */
export interface ShellOptions {
  /** Make the agent ask first. Without it, Claude Code still asks unless the command only reads, or is allowed. */
  readonly approval?: boolean
  /** Leave the command running, and go on with the turn. */
  readonly background?: boolean
}

/** Runs a command with the agent's own shell tool. */
export const shell = (
  command: Computed<string>,
  { approval = false, background = false }: ShellOptions = {},
): CallStep => calling((request) => ({ type: "shell", command: textOf(command, request), approval, background }))

/** Calls one of the agent's own tools, by the agent's own name for it. */
export const callTool = (name: string, input: Computed<ToolInput> = {}): CallStep =>
  calling((request) => ({ type: "tool", name, input: inputOf(input, request) }))

/** Calls a tool of one of the agent's MCP servers. */
export const callMcp = (server: string, name: string, input: Computed<ToolInput> = {}): CallStep =>
  calling((request) => ({ type: "tool", server, name, input: inputOf(input, request) }))

/** Asks the person to choose among two or three options. */
export const ask = (question: string, options: ReadonlyArray<string>): CallStep =>
  calling(() => ({ type: "question", question, options }))

/** Starts a subagent, whose prompt can be scripted like any other. */
export const subagent = (prompt: string): CallStep => calling(() => ({ type: "subagent", prompt }))

/** Makes several calls in one response, which the agent may run at the same time. */
export const together = (...steps: ReadonlyArray<CallStep>): CallStep => ({
  type: "call",
  calls: steps.flatMap((step) => step.calls),
})

/** Sends nothing more until the gate is released. As the first step, it holds the turn before any output. */
export const hold = (gate: Gate): Step => ({ type: "hold", gate })

const STATUSES: Readonly<Record<FailureCause, number>> = {
  passing: 503,
  limit: 429,
  account: 401,
  context: 400,
  refusal: 400,
  other: 400,
}

/** Answers with an HTTP error, or as the provider does for that cause. After output in the same response, it cuts the stream. */
export const fail = (how: number | FailureCause, message = "Scripted failure"): Failure =>
  typeof how === "number" ? { type: "fail", status: how, message } : { ...fail(STATUSES[how], message), cause: how }

/** Ends the turn as a provider does when the usage limit is reached. `resetsAt` is in epoch milliseconds. */
export const usageLimit = (resetsAt?: number): Step => ({
  ...fail("limit", "You have reached your usage limit"),
  resetSeconds: resetsAt && Math.ceil(resetsAt / 1000),
})

const ECHOED_CHARACTERS = 200

/** What the model answers where no script says otherwise: `Reply to: ` and the prompt's first 200 characters. */
export function defaultReply(prompt: string): string {
  return `Reply to: ${[...prompt.trim()].slice(0, ECHOED_CHARACTERS).join("")}`.trimEnd()
}

/** A task's agent says that it is complete, under the first line of its prompt, and its reviewer approves. */
export const unscripted = (request: ModelRequest): string => {
  if (isReview(request)) return "APPROVED"
  const task = taskOf(request)
  return task === undefined ? defaultReply(request.prompt) : `${task.split("\n", 1)[0]}\nCOMPLETED`
}

/** The steps of one response: those after the calls already answered, up to and including the next call. */
export function stepsDue(script: ReadonlyArray<Step>, request: ModelRequest): ReadonlyArray<Step> {
  const due: Array<Step> = []
  let calls = 0
  for (const step of script) {
    if (calls === request.toolResults.length) {
      due.push(step)
      if (step.type === "call") return due
    } else if (step.type === "call") calls += step.calls.length
  }
  const answered = due.some((step) => {
    if (step.type !== "output") return false
    const output = step.output(request)
    return output.type === "text" && output.final
  })
  return answered ? due : [...due, say(unscripted)]
}
