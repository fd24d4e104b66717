import { FileSystem } from "@effect/platform"
import { Clock, Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import {
  type Activity,
  type AgentDouble,
  type Happening,
  jsonLines,
  makeWriteRecords,
  valueAfter,
} from "../../testing/agents/AgentDouble.ts"
import type { Failure } from "../../testing/script/steps.ts"
import { FOLDER_VARIABLE } from "../abilities.ts"
import { object, string } from "../json.ts"
import { toolUse } from "./scriptedCalls.ts"
import { statusPath } from "./statusFile.ts"

const STATUSES: Readonly<Record<Activity, object>> = {
  idle: { status: "idle" },
  busy: { status: "busy" },
  permission: { status: "waiting", waitingFor: "permission prompt" },
  question: { status: "waiting", waitingFor: "input needed" },
}

const user = (content: unknown, more?: object): object => ({
  type: "user",
  message: { role: "user", content },
  ...more,
})

const assistant = (block: object, stop_reason: string, more?: object): object => ({
  type: "assistant",
  message: { role: "assistant", content: [block], stop_reason },
  ...more,
})

const failed = (text: string, { status, cause, resetSeconds }: Partial<Failure> = {}): object =>
  assistant(
    { type: "text", text: cause === "context" ? "Prompt is too long" : text },
    cause === "refusal" ? cause : "stop_sequence",
    {
      isApiErrorMessage: true,
      apiErrorStatus: status,
      apiErrorParams: { rate_limit_info: { resetsAt: resetSeconds } },
    },
  )

const recordsOf = (happening: Happening, headless: boolean): ReadonlyArray<object> => {
  switch (happening.type) {
    case "prompt": {
      const [prompt, origin] = [happening.text, { kind: "human" }]
      return happening.steers
        ? [{ type: "attachment", attachment: { type: "queued_command", commandMode: "prompt", origin, prompt } }]
        : [user(prompt, headless ? { promptSource: "sdk" } : { origin })]
    }
    case "output": {
      const { output } = happening
      return output.type === "thinking"
        ? [assistant({ type: "thinking", thinking: output.text }, "tool_use")]
        : [assistant({ type: "text", text: output.text }, output.final ? "end_turn" : "tool_use")]
    }
    case "call":
      return [assistant({ type: "tool_use", id: happening.id, ...toolUse(happening.call) }, "tool_use")]
    case "result": {
      const { id: tool_use_id, text: content, isRefused: is_error } = happening
      return [user([{ type: "tool_result", tool_use_id, content, is_error }])]
    }
    case "end":
      if (happening.outcome === "interrupted") return [user([{ type: "text", text: "[Request interrupted by user]" }])]
      if (happening.outcome === "failed") return [failed(happening.text, happening.failure)]
      return headless ? [] : [{ type: "system", subtype: "turn_duration" }]
  }
}

const open: AgentDouble["open"] = Effect.fnUntraced(function* (self, { id, home }, { mode, resume }) {
  const headless = mode !== "terminal"
  const fs = yield* FileSystem.FileSystem
  const write = yield* makeWriteRecords
  const { cwd, identity, env, argv } = self
  const projects = yield* (yield* FileReader).list(`${home}/projects`)
  const pathIn = (folder: string): string => `${home}/projects/${folder}/${id}.jsonl`
  // A session that is resumed in another directory keeps its file.
  const [known] = yield* Effect.filter(
    projects.map(({ name }) => pathIn(name)),
    fs.exists,
  )
  if (resume !== undefined && known === undefined)
    return yield* Effect.fail(`No conversation found with session ID: ${id}`)
  const transcript = known ?? pathIn(cwd.replace(/[^a-zA-Z0-9]/g, "-"))

  const statusFile = statusPath(home, identity.pid)
  yield* Effect.addFinalizer(() =>
    self.endedBy === "SIGKILL" ? Effect.void : Effect.ignoreLogged(fs.remove(statusFile, { force: true })),
  )
  if (headless) yield* self.stdout(jsonLines([{ type: "system", subtype: "init", session_id: id }]))
  // What muster's SessionStart hook does.
  else if (argv.includes("--settings"))
    yield* write(`${env[FOLDER_VARIABLE]}/sessions.jsonl`, [{ session_id: id, transcript_path: transcript }])

  const permission_denials: Array<object> = []
  return {
    signal: Effect.fnUntraced(function* (activity) {
      const known = { pid: identity.pid, procStart: identity.started, sessionId: id, cwd }
      const status = { ...known, ...STATUSES[activity], statusUpdatedAt: yield* Clock.currentTimeMillis }
      yield* write(statusFile, [status], "w")
    }),
    record: Effect.fnUntraced(function* (happening) {
      yield* write(
        transcript,
        recordsOf(happening, headless).map((record) => ({ ...record, cwd, sessionId: id })),
      )
      if (happening.type === "result" && happening.isRefused) {
        const { name, input } = toolUse(happening.call)
        permission_denials.push({ tool_name: name, tool_input: input })
      }
      if (!headless || happening.type !== "end" || happening.outcome === "interrupted") return
      const result = { result: happening.text, is_error: happening.outcome === "failed", permission_denials }
      yield* self.stdout(jsonLines([{ type: "result", subtype: "success", ...result, total_cost_usd: 0 }]))
    }),
  }
})

const serve: AgentDouble["serve"] = (agent) => {
  let isOpen = false
  return {
    hear: Effect.fnUntraced(function* ({ type, message, response }) {
      if (type === "control_request") return yield* agent.interrupt
      if (type === "control_response") return yield* agent.answer(object(object(response).response))
      if (!isOpen) yield* agent.open(undefined)
      isOpen = true
      yield* agent.prompt(String(object(message).content))
    }),
    tell: (happening) => {
      if (happening.type === "prompt") return [user(happening.text, { isReplay: true })]
      return happening.type === "end" && happening.outcome === "interrupted" ? [{ type: "result", is_error: true }] : []
    },
    ask: Effect.fnUntraced(function* (call, request_id) {
      const { name: tool_name, input } = toolUse(call)
      const request = { subtype: "can_use_tool", tool_name, input }
      const answer = yield* agent.request({ type: "control_request", request_id, request })
      if (answer.interrupt === true) return yield* Effect.interrupt
      if (answer.behavior === "deny") return { text: String(answer.message), isRefused: true }
      const text = string(Object.values(object(object(answer.updatedInput).answers))[0])
      return text === undefined ? undefined : { text }
    }),
  }
}

/** Claude Code 2.1, as far as muster can see it. */
export const claudeDouble: AgentDouble = {
  invocation: (args) => ({
    mode: args.includes("--input-format") ? "protocol" : args.includes("--print") ? "headless" : "terminal",
    resume: valueAfter(args, "--resume"),
    sessionId: valueAfter(args, "--session-id"),
  }),
  open,
  serve,
  skipsPermissions: /^--dangerously-skip-permissions$/,
  terminal: {
    newSessionCommand: "/clear",
    inputMarker: "❯",
    trustMenu: { heading: ["Trust this folder?"], options: ["No, exit", "Yes, I trust this folder"], accept: 1 },
    permissionMenu: (command) => ({
      heading: ["Bash command", command, "Do you want to proceed?"],
      options: ["Yes", "Yes, and don't ask again", "No"],
    }),
    questionMenu: (question, options) => ({ heading: [question], options: [...options, "Type something."] }),
  },
}
