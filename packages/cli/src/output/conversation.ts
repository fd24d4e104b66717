import type { Conversation, Message, ToolCall } from "@muster/contracts"
import { Predicate } from "effect"
import { colour, localTime, oneLine, safe } from "./text.ts"

export interface ConversationStyle {
  readonly full?: boolean
  readonly markdown?: boolean
  /** Messages may come again. */
  readonly follow?: boolean
}

/** How the parts of a message look. All texts are `safe` already. */
interface Look {
  readonly heading: (who: string, when: string, role: Message["role"]) => string
  readonly aside: (text: string) => string
  readonly text: (text: string) => string
  readonly call: (name: string, gist: string) => string
  readonly block: (text: string) => string
  readonly outcome: (text: string, failed: boolean) => string
}

const FOLDED_WIDTH = 100
/** The inputs that say most about a call, best first. */
const TELLING_KEYS = ["commands", "command", "cmd", "file_path", "pattern", "query", "url", "description", "raw"]

const indented = (text: string, by: string): string => text.replace(/^/gm, by)

/** Backticks enough that none in the text can end the code. */
const fence = (text: string, atLeast: number): string =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), atLeast))

const code = (text: string): string => (text === "" ? "" : `${fence(text, 1)} ${text} ${fence(text, 1)}`)

const TERMINAL: Look = {
  heading: (who, when, role) =>
    `\n${colour.bold({ user: colour.cyan, assistant: colour.green, notice: colour.yellow }[role](who))}${when && `  ${colour.dim(when)}`}`,
  aside: (text) => colour.dim(indented(text, "  ")),
  text: (text) => indented(text, "  "),
  call: (name, gist) => `  ${colour.magenta(`▸ ${name}`)} ${gist}`,
  block: (text) => colour.dim(indented(text, "    │ ")),
  outcome: (text, failed) => (failed ? colour.red : colour.dim)(`    ${text}`),
}

const MARKDOWN: Look = {
  heading: (who, when) => `\n## ${who}${when && ` · ${when}`}`,
  aside: (text) => `\n${indented(text, "> ")}`,
  text: (text) => `\n${text}`,
  call: (name, gist) => `\n- **${name}** ${code(gist)}`,
  block: (text) => `\n${indented(`${fence(text, 3)}\n${text}\n${fence(text, 3)}`, "  ")}`,
  outcome: (text) => `  ${code(text)}`,
}

const gistOf = (input: unknown): string => {
  const telling = Predicate.isRecord(input) ? TELLING_KEYS.map((key) => input[key]).find(Boolean) : undefined
  if (Array.isArray(telling)) return telling.join(Predicate.hasProperty(input, "commands") ? "; " : " ")
  return typeof telling === "string" ? telling : JSON.stringify(input)
}

const unfolded = (input: unknown): string =>
  Object.entries(Predicate.isRecord(input) ? input : { input })
    .map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n")

const callParts = (
  { name, input, result = "", isError, denied, subagent }: ToolCall,
  look: Look,
  full: boolean,
): Array<string> => [
  look.call(oneLine(name), oneLine(gistOf(input), FOLDED_WIDTH)),
  full ? look.block(safe(unfolded(input))) : "",
  isError
    ? look.outcome(`${denied ? "denied" : "failed"}${full ? "" : `: ${oneLine(result, FOLDED_WIDTH)}`}`, true)
    : "",
  full && result !== "" ? `${look.outcome("result", false)}\n${look.block(safe(result).trimEnd())}` : "",
  subagent === undefined ? "" : look.outcome(`muster show ${oneLine(subagent)}`, false),
]

const minuteOf = (timestamp: string | null): string =>
  timestamp === null ? "" : localTime(timestamp).slice(0, -":00".length)

/** A message's parts, each at a fixed position, and empty where it has none. */
const partsOf = (message: Message, { full = false, markdown }: ConversationStyle): ReadonlyArray<string> => {
  const { role, content, thinking, timestamp, toolCalls = [], callsFirst, withdrawn } = message
  const look = markdown ? MARKDOWN : TERMINAL
  const aside = (text: string): string => look.aside(full ? safe(text).trim() : oneLine(text, FOLDED_WIDTH))
  const text = content === "" ? "" : role === "notice" ? aside(content) : look.text(safe(content).trimEnd())
  const who = { user: "User", assistant: "Assistant", notice: "Notice" }[role]
  return [
    look.heading(
      withdrawn ? `${who} (rewound or taken back: the model no longer sees this)` : who,
      minuteOf(timestamp),
      role,
    ),
    thinking === undefined ? "" : aside(`(thinking) ${thinking}`),
    callsFirst ? "" : text,
    ...toolCalls.flatMap((call) => callParts(call, look, full)),
    ...(callsFirst ? [text] : []),
  ]
}

/** Renders successive updates of a conversation. Of a message that comes again, it gives only what is new. */
export const makeRenderer = (
  style: ConversationStyle,
): ((update: Pick<Conversation, "messages" | "reset">) => string) => {
  const shown = new Map<string, ReadonlyArray<string>>()
  let isFirst = true
  return ({ messages, reset }) => {
    if (reset) shown.clear()
    const fresh = messages.flatMap((message) => {
      const parts = partsOf(message, style)
      // Under a new heading, all of it comes again.
      const before = shown.get(message.id)?.[0] === parts[0] ? (shown.get(message.id) ?? []) : []
      if (style.follow) shown.set(message.id, parts)
      return parts.map((part, at) => {
        const old = before[at]
        return part === old ? "" : old && part.startsWith(`${old}\n`) ? part.slice(old.length + 1) : part
      })
    })
    const text = [...(reset ? ["\n--- The conversation starts afresh ---"] : []), ...fresh].filter(Boolean).join("\n")
    const trimmed = isFirst ? text.replace(/^\n/, "") : text
    isFirst &&= text === ""
    return trimmed
  }
}
