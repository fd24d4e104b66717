import { Schema } from "effect"
import type { IncomingHttpHeaders } from "node:http"
import { newId, type Protocol, type ResponseWriter, type ServerEvent, USAGE } from "./protocol.ts"
import { type Entry, type ModelRequest, summarize } from "@muster/core/testing/script/request"
import type { Output } from "@muster/core/testing/script/steps"
import { functionCall, scriptCall } from "@muster/core/agents/codex/scriptedCalls"

const optional = Schema.optional
const Parts = Schema.Union(
  Schema.String,
  Schema.Array(Schema.Struct({ text: optional(Schema.String), encrypted_content: optional(Schema.String) })),
)
const Named = Schema.Struct({ type: Schema.String, name: optional(Schema.String) })
const Tool = Schema.Struct({ ...Named.fields, tools: optional(Schema.Array(Named)) })
const Item = Schema.Struct({
  type: optional(Schema.String),
  role: optional(Schema.String),
  content: optional(Schema.NullOr(Parts)),
  output: optional(Parts),
  tools: optional(Schema.Array(Tool)),
})
const Body = Schema.parseJson(
  Schema.Struct({
    model: Schema.String,
    instructions: optional(Schema.String),
    input: Schema.Array(Item),
    tools: optional(Schema.Array(Tool)),
    text: optional(Schema.Struct({ format: optional(Schema.Unknown) })),
  }),
)

const INJECTED =
  /^(# AGENTS\.md instructions|<(environment_context|turn_aborted|user_shell_command|skill|subagent_notification)>)/

const texts = (parts: typeof Parts.Type): Array<string> =>
  typeof parts === "string" ? [parts] : parts.flatMap((part) => part.text ?? part.encrypted_content ?? [])

function entriesOf({ type, role, content, output }: typeof Item.Type): Array<Entry> {
  if (output !== undefined) return [{ kind: "result", text: texts(output).join("\n") }]
  if (type === "agent_message") {
    const [heading = "", ...text] = texts(content ?? [])
    return [{ kind: heading.includes("NEW_TASK") ? "prompt" : "context", text: text.join("") }]
  }
  if (role === undefined) return []
  return texts(content ?? []).map((text) => {
    if (role === "assistant") return { kind: "reply", text }
    return { kind: role === "user" && !INJECTED.test(text) ? "prompt" : "context", text: text.trim() }
  })
}

function parse(headers: IncomingHttpHeaders, body: string): ModelRequest {
  const { model, instructions = "", input, tools = [], text } = Schema.decodeUnknownSync(Body)(body)
  const kind = (): ModelRequest["kind"] => {
    if (text?.format !== undefined) return "title"
    if (String(headers["x-codex-turn-metadata"]).includes('"request_kind":"compaction"')) return "compaction"
    return "x-openai-subagent" in headers ? "subagent" : "turn"
  }
  return {
    agent: "codex",
    kind: kind(),
    sessionId: String(headers["thread-id"]),
    model,
    tools: [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap(
      (tool) => tool.tools?.map(({ name }) => `${tool.name}__${name}`) ?? tool.name ?? tool.type,
    ),
    body,
    ...summarize([{ kind: "context", text: instructions }, ...input.flatMap(entriesOf)]),
  }
}

const done = (item: object): ServerEvent => ({ type: "response.output_item.done", item })

function outputEvents(output: Output, pieces: ReadonlyArray<string>): Array<ServerEvent> {
  const { text } = output
  if (output.type === "thinking") {
    return [done({ type: "reasoning", id: newId("rs"), summary: [{ type: "summary_text", text }] })]
  }
  const item = {
    type: "message",
    id: newId("msg"),
    role: "assistant",
    phase: output.final ? "final_answer" : "commentary",
  }
  return [
    { type: "response.output_item.added", item: { ...item, content: [] } },
    ...pieces.map((delta) => ({ type: "response.output_text.delta", item_id: item.id, delta })),
    done({ ...item, content: [{ type: "output_text", text }] }),
  ]
}

function respond({ tools }: ModelRequest): ResponseWriter {
  const id = newId("resp")
  const usage = { ...USAGE, total_tokens: USAGE.input_tokens + USAGE.output_tokens }
  return {
    start: () => [{ type: "response.created", response: { id } }],
    output: outputEvents,
    call: (call) => {
      const { input, ...target } = (tools.includes("functions__exec") ? scriptCall : functionCall)(call)
      // `exec` and `apply_patch` take text, which a script gives as `raw`.
      const body =
        typeof input.raw === "string"
          ? { type: "custom_tool_call", input: input.raw }
          : { type: "function_call", arguments: JSON.stringify(input) }
      return [done({ id: newId("fc"), call_id: newId("call"), ...target, ...body })]
    },
    end: () => [{ type: "response.completed", response: { id, usage } }],
    endWith: ({ cause, message }) => {
      const code = cause === "context" ? "context_length_exceeded" : cause === "refusal" && "cyber_policy"
      return code ? [{ type: "response.failed", response: { id, error: { code, message } } }] : undefined
    },
  }
}

/** OpenAI Responses, as Codex 0.177.3 speaks it. */
export const openai: Protocol = {
  path: /^\/v1\/responses$/,
  parse,
  respond,
  limitHeaders: (reset) => ({
    "x-codex-primary-used-percent": 100,
    "x-codex-primary-window-minutes": 300,
    "x-codex-primary-reset-at": reset,
  }),
  error: ({ message, cause, resetSeconds: resets_at }) => ({
    error: { type: cause === "limit" ? "usage_limit_reached" : "server_error", message, resets_at },
  }),
}
