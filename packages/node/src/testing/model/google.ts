import { Schema } from "effect"
import { type Entry, type ModelRequest, summarize } from "@muster/core/testing/script/request"
import type { Call } from "@muster/core/testing/script/steps"
import { type Protocol, type ResponseWriter, type ServerEvent, USAGE } from "./protocol.ts"

const { optional } = Schema
const Part = Schema.Struct({
  text: optional(Schema.String),
  functionResponse: optional(Schema.Struct({ response: Schema.Unknown })),
})
const Content = Schema.Struct({ role: optional(Schema.String), parts: Schema.Array(Part) })
const Tool = Schema.Struct({ functionDeclarations: optional(Schema.Array(Schema.Struct({ name: Schema.String }))) })
const Body = Schema.parseJson(
  Schema.Struct({
    contents: Schema.Array(Content),
    systemInstruction: optional(Content),
    tools: optional(Schema.Array(Tool)),
  }),
)

const PATH = /^\/v1beta\/models\/(.+):streamGenerateContent$/

const entriesOf = ({ role, parts }: typeof Content.Type): Array<Entry> =>
  parts.flatMap(({ text, functionResponse }): Array<Entry> => {
    if (functionResponse) return [{ kind: "result", text: JSON.stringify(functionResponse.response) }]
    if (text === undefined) return []
    if (role === "model") return [{ kind: "reply", text }]
    return [{ kind: text.startsWith("<session_context>") ? "context" : "prompt", text: text.trim() }]
  })

const parse: Protocol["parse"] = (_headers, body, path): ModelRequest => {
  const { contents, systemInstruction, tools = [] } = Schema.decodeUnknownSync(Body)(body)
  const system = systemInstruction?.parts.map(({ text = "" }): Entry => ({ kind: "context", text })) ?? []
  const names = tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name))
  const summary = summarize([...system, ...contents.flatMap(entriesOf)])
  const kind = names.length === 0 ? "title" : "turn"
  return { agent: "gemini", kind, sessionId: "", model: PATH.exec(path)?.[1] ?? "", tools: names, body, ...summary }
}

const functionCall = (call: Call): object => {
  if (call.type === "shell") return { name: "run_shell_command", args: { command: call.command } }
  if (call.type === "tool") return { name: call.name, args: call.input }
  throw new Error(`Gemini CLI has no tool for a ${call.type} step.`)
}

const chunk = (parts: ReadonlyArray<object>, more: object = {}): Array<ServerEvent> => [
  {
    type: "",
    candidates: [{ content: { role: "model", parts }, ...more }],
    usageMetadata: { promptTokenCount: USAGE.input_tokens, candidatesTokenCount: USAGE.output_tokens },
  },
]

const writer: ResponseWriter = {
  start: () => [],
  output: ({ type }, pieces) =>
    pieces.flatMap((text) => chunk([{ text, ...(type === "thinking" && { thought: true }) }])),
  call: (call) => chunk([{ functionCall: functionCall(call) }]),
  end: () => chunk([], { finishReason: "STOP" }),
  endWith: ({ cause }) => (cause === "refusal" ? chunk([], { finishReason: "SAFETY" }) : undefined),
}

/** Google's Gemini API, as Gemini CLI 0.72.0 speaks it. */
export const google: Protocol = {
  path: PATH,
  parse,
  respond: () => writer,
  error: ({ status: code, message, cause }) => ({
    error: {
      code,
      message: cause === "context" ? "The input token count exceeds the maximum number of tokens allowed." : message,
    },
  }),
}
