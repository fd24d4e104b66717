import { Record, Schema } from "effect"
import type { IncomingHttpHeaders } from "node:http"
import { newId, type Protocol, type ResponseWriter, type ServerEvent, USAGE } from "./protocol.ts"
import { type Entry, type ModelRequest, summarize } from "@muster/core/testing/script/request"
import { toolUse } from "@muster/core/agents/claude/scriptedCalls"
import { toolUse as copilotToolUse } from "@muster/core/agents/copilot/scriptedCalls"
import { toolUse as opencodeToolUse } from "@muster/core/agents/opencode/scriptedCalls"

const Text = Schema.Struct({ text: Schema.optional(Schema.String) })
const Texts = Schema.Union(Schema.String, Schema.Array(Text))
const Block = Schema.Struct({ type: Schema.String, ...Text.fields, content: Schema.optional(Texts) })
const Message = Schema.Struct({ role: Schema.String, content: Schema.Union(Schema.String, Schema.Array(Block)) })
const Body = Schema.parseJson(
  Schema.Struct({
    model: Schema.String,
    system: Schema.optional(Texts),
    messages: Schema.Array(Message),
    tools: Schema.optional(Schema.Array(Schema.Struct({ name: Schema.String }))),
  }),
)

const INJECTED =
  /^(<system-reminder>|<local-command-|<command-name>|<system_(notification|reminder)>|\[Request interrupted by user)/
const PASTE_TAG = /<\/?pasted_content id="\w+">|^<current_datetime>.*\n\n/g

const join = (texts: typeof Texts.Type = ""): string =>
  typeof texts === "string" ? texts : texts.map((part) => part.text ?? "").join("\n")

function entriesOf({ role, content }: typeof Message.Type): Array<Entry> {
  const blocks: ReadonlyArray<typeof Block.Type> =
    typeof content === "string" ? [{ type: "text", text: content }] : content
  return blocks.flatMap((block): Array<Entry> => {
    if (block.type === "tool_result") return [{ kind: "result", text: join(block.content) }]
    if (block.text === undefined) return []
    if (role === "assistant") return [{ kind: "reply", text: block.text }]
    const text = block.text.replace(PASTE_TAG, "").trim()
    return [{ kind: role === "user" && !INJECTED.test(text) ? "prompt" : "context", text }]
  })
}

function parse(headers: IncomingHttpHeaders, body: string): ModelRequest {
  const { model, system, messages, tools = [] } = Schema.decodeUnknownSync(Body)(body)
  const summary = summarize([{ kind: "context", text: join(system) }, ...messages.flatMap(entriesOf)])
  const kind = (): ModelRequest["kind"] => {
    if (summary.prompt.startsWith("CRITICAL: Respond with TEXT ONLY")) return "compaction"
    if (tools.length === 0) return "title"
    const isSubagent =
      "x-claude-code-agent-id" in headers ||
      "x-parent-session-id" in headers ||
      join(system).startsWith("As a sub-agent")
    return isSubagent ? "subagent" : "turn"
  }
  const opencodeSession = headers["x-opencode-session-id"]
  // Copilot CLI names neither itself nor its session, but dates each prompt.
  const isCopilot = !("x-claude-code-session-id" in headers) && body.includes("<current_datetime>")
  const agent = opencodeSession ? "opencode" : isCopilot ? "copilot" : "claude"
  const sessionId = String(opencodeSession ?? headers["x-claude-code-session-id"] ?? "")
  return { agent, kind: kind(), sessionId, model, tools: tools.map((tool) => tool.name), body, ...summary }
}

const end = (stop_reason: string): Array<ServerEvent> => [
  { type: "message_delta", delta: { stop_reason }, usage: USAGE },
  { type: "message_stop" },
]

const ERROR_TYPES: Readonly<Record<number, string>> = {
  400: "invalid_request_error",
  401: "authentication_error",
  429: "rate_limit_error",
  529: "overloaded_error",
}

function respond({ agent, model }: ModelRequest): ResponseWriter {
  let blocks = 0
  let stopReason = "end_turn"
  const block = (start: object, ...deltas: Array<object>): Array<ServerEvent> => {
    const index = blocks++
    return [
      { type: "content_block_start", index, content_block: start },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]
  }
  return {
    start: () => [
      {
        type: "message_start",
        message: {
          id: newId("msg"),
          type: "message",
          role: "assistant",
          model,
          content: [],
          stop_reason: null,
          usage: USAGE,
        },
      },
    ],
    output: ({ type, text }, pieces) =>
      type === "text"
        ? block({ type, text: "" }, ...pieces.map((text) => ({ type: "text_delta", text })))
        : block(
            { type, thinking: "", signature: "" },
            { type: "thinking_delta", thinking: text },
            { type: "signature_delta", signature: "scripted" },
          ),
    call: (call) => {
      const { name, input } = (agent === "opencode" ? opencodeToolUse : agent === "copilot" ? copilotToolUse : toolUse)(
        call,
      )
      stopReason = "tool_use"
      return block(
        { type: "tool_use", id: newId("toolu"), name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      )
    },
    end: () => end(stopReason),
    endWith: ({ cause }) => (cause === "refusal" ? end("refusal") : undefined),
  }
}

/** Anthropic Messages, as Claude Code, OpenCode and Copilot CLI speak it. */
export const anthropic: Protocol = {
  path: /^\/v1\/messages$/,
  parse,
  respond,
  limitHeaders: (reset) =>
    Record.mapKeys(
      {
        status: "rejected",
        reset,
        "representative-claim": "five_hour",
        "5h-status": "rejected",
        "5h-reset": reset,
        "5h-utilization": 1,
      },
      (name) => `anthropic-ratelimit-unified-${name}`,
    ),
  error: ({ status, message, cause }) => ({
    type: "error",
    error: {
      type: ERROR_TYPES[status] ?? "api_error",
      message: cause === "context" ? "prompt is too long: 1000001 tokens > 1000000 maximum" : message,
    },
  }),
}
