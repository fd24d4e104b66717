import { Clock, Effect } from "effect"
import {
  type Activity,
  type AgentDouble,
  type Happening,
  jsonLines,
  makeWriteRecords,
  REFUSED,
  valueAfter,
} from "../../testing/agents/AgentDouble.ts"
import { object, string } from "../json.ts"
import { textsOf } from "../text.ts"
import { findRollout } from "./rollouts.ts"
import { functionCall } from "./scriptedCalls.ts"

const TITLES: Readonly<Record<Activity, string>> = {
  idle: "Ready",
  busy: "⠋ Working",
  permission: "[ ! ] Action Required",
  question: "[ ! ] Action Required",
}
/** How much of the thread's id the title has room for. */
const TITLE_ID_LENGTH = 29

const ERRORS: ReadonlyMap<unknown, string> = new Map([
  ["limit", "usage_limit_exceeded"],
  ["context", "context_window_exceeded"],
  ["refusal", "cyber_policy"],
])

const event = (type: string, more?: object): object => ({ type: "event_msg", payload: { type, ...more } })
const item = (type: string, more: object): object => ({ type: "response_item", payload: { type, ...more } })

const recordsOf = (happening: Happening): ReadonlyArray<object> => {
  switch (happening.type) {
    case "prompt": {
      const message = { type: "UserMessage", content: [{ type: "text", text: happening.text }] }
      return [...(happening.steers ? [] : [event("task_started")]), event("item_completed", { item: message })]
    }
    case "output": {
      const { type, text } = happening.output
      return type === "thinking"
        ? [item("reasoning", { summary: [{ type: "summary_text", text }] })]
        : [item("message", { role: "assistant", content: [{ type: "output_text", text }] })]
    }
    case "call": {
      const { input, ...tool } = functionCall(happening.call)
      return [item("function_call", { call_id: happening.id, ...tool, arguments: JSON.stringify(input) })]
    }
    case "result":
      return [
        item("function_call_output", {
          call_id: happening.id,
          output: happening.isRefused ? "rejected by user" : happening.text,
        }),
      ]
    case "end": {
      const { outcome, text, failure } = happening
      if (outcome === "interrupted") return [event("turn_aborted", { reason: "interrupted" })]
      const primary = { used_percent: 100, window_minutes: 300, resets_at: failure?.resetSeconds }
      const request = { http_connection_failed: { http_status_code: failure?.status } }
      const error = { message: text, codex_error_info: ERRORS.get(failure?.cause) ?? request }
      return [
        ...(failure?.cause === "limit" ? [event("token_count", { rate_limits: { primary } })] : []),
        event("task_complete", outcome === "failed" ? { error } : { last_agent_message: text }),
      ]
    }
  }
}

const headlessEnd = ({ outcome, text }: Extract<Happening, { type: "end" }>): ReadonlyArray<object> => {
  if (outcome === "interrupted") return []
  if (outcome === "failed") return [{ type: "turn.failed", error: { message: text } }]
  return [{ type: "item.completed", item: { type: "agent_message", text } }, { type: "turn.completed" }]
}

const open: AgentDouble["open"] = Effect.fnUntraced(function* (self, { id, home }, { mode, resume }) {
  const headless = mode === "headless"
  const write = yield* makeWriteRecords
  const known = yield* findRollout(home, id)
  if (resume !== undefined && known === undefined) return yield* Effect.fail(`No saved session found with ID ${id}`)
  const time = new Date(yield* Clock.currentTimeMillis).toISOString().slice(0, -".000Z".length).replaceAll(":", "-")
  const day = time.slice(0, time.indexOf("T")).replaceAll("-", "/")
  const rollout = known ?? `${home}/sessions/${day}/rollout-${time}-${id}.jsonl`

  // The lock is held from the start, and the rollout from the first prompt.
  self.openFiles.add(`${home}/thread-writer-locks/${id}.lock`)
  if (known !== undefined) self.openFiles.add(known)
  if (headless) yield* self.stdout(jsonLines([{ type: "thread.started", thread_id: id }]))
  const meta = { type: "session_meta", payload: { id, cwd: self.cwd, source: headless ? "exec" : "cli" } }
  return {
    signal: (activity) =>
      Effect.sync(() => {
        if (self.terminal) self.terminal.title = `${TITLES[activity]} | ${id.slice(0, TITLE_ID_LENGTH)}...`
      }),
    record: Effect.fnUntraced(function* (happening) {
      const opening = self.openFiles.has(rollout) ? [] : [meta]
      self.openFiles.add(rollout)
      yield* write(rollout, [...opening, ...recordsOf(happening)])
      if (headless && happening.type === "end") yield* self.stdout(jsonLines(headlessEnd(happening)))
    }),
  }
})

const serve: AgentDouble["serve"] = (agent) => {
  let threadId = ""
  const notice = (method: string, params: object): object => ({ method, params: { threadId, ...params } })
  return {
    hear: Effect.fnUntraced(function* ({ id, method, params, result }) {
      if (method === undefined) return yield* agent.answer(object(result))
      if (String(method).startsWith("thread/")) threadId = yield* agent.open(string(object(params).threadId))
      yield* agent.write({ id, result: { thread: { id: threadId } } })
      if (method === "turn/start") yield* agent.write(notice("turn/started", { turn: { id: "turn" } }))
      if (method === "turn/interrupt") yield* agent.interrupt
      for (const text of textsOf(object(params).input)) yield* agent.prompt(text)
    }),
    tell: (happening) => {
      if (happening.type === "prompt")
        return [notice("item/completed", { item: { type: "userMessage", content: [{ text: happening.text }] } })]
      if (happening.type !== "end") return []
      const { outcome: status, text } = happening
      return [
        notice("item/completed", { item: { type: "agentMessage", text } }),
        notice("turn/completed", { turn: { status, error: { message: text } } }),
      ]
    },
    ask: Effect.fnUntraced(function* (call, itemId) {
      const [method, asked] =
        call.type === "shell"
          ? ["item/commandExecution/requestApproval", { command: call.command }]
          : ["item/tool/requestUserInput", functionCall(call).input]
      const { decision, answers } = yield* agent.request({ id: itemId, ...notice(method, { itemId, ...asked }) })
      const [text] = textsOf(object(object(answers).question).answers)
      return decision === "accept" ? undefined : text === undefined ? REFUSED : { text }
    }),
  }
}

/** Codex 0.177 with `--no-daemon`, as far as muster can see it. */
export const codexDouble: AgentDouble = {
  invocation: (args) => ({
    mode: args[0] === "app-server" ? "protocol" : args[0] === "exec" ? "headless" : "terminal",
    resume: valueAfter(args, "resume"),
    sessionId: undefined,
  }),
  open,
  serve,
  skipsPermissions: /^(--dangerously-bypass-approvals-and-sandbox|approval_policy="never")$/,
  terminal: {
    newSessionCommand: "/new",
    inputMarker: "›",
    trustMenu: { heading: ["Trust this folder?"], options: ["Trust and continue", "Quit"], accept: 0 },
    permissionMenu: (command) => ({
      heading: ["Would you like to run the following command?", `$ ${command}`],
      options: ["Yes, proceed", "Yes, and don't ask again", "No"],
    }),
    questionMenu: (question, options) => ({
      heading: ["Question 1/1", question],
      options: [...options, "None of the above"],
    }),
  },
}
