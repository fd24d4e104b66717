import { array, type JsonObject, object } from "../json.ts"
import { textsOf } from "../text.ts"

/** Who wrote a `user` record. `parent` is the agent that instructs a subagent; `machine` is output or a notification. */
export type Author =
  "tool" | "parent" | "injected" | "compaction" | "interrupt" | "command" | "shell" | "machine" | "human"

const OPENINGS: ReadonlyArray<readonly [RegExp, Author]> = [
  [/^\[Request interrupted/, "interrupt"],
  [/^<command-(name|message)>/, "command"],
  [/^<bash-input>/, "shell"],
  [/^<((local-command|bash)-std(out|err)|task-notification)>/, "machine"],
]
/** Known tags only: people paste XML too. */
const INJECTED = /^\s*<(ide_opened_file|ide_selection|system-reminder|local-command-caveat)>[^]*?(<\/\1>\s*|$)/
/** Since 2.1, a long paste is recorded inside these tags. */
const PASTE = /(?:\n\n)?<pasted_content id="([^"]*)">\n([^]*?)\n<\/pasted_content id="\1">\n?/g

const withoutInjected = (text: string): string => {
  let rest = text
  while (INJECTED.test(rest)) rest = rest.replace(INJECTED, "")
  return rest
}

const unwrapPastes = (text: string): string =>
  text.replace(PASTE, (whole: string, _id: string, body: string, at: number) =>
    [at > 0 ? "\n\n" : "", body, at + whole.length < text.length ? "\n" : ""].join(""),
  )

/** The words in a content, without injected context and with pastes unwrapped. */
export const typedText = (content: unknown): string =>
  textsOf(content)
    .map((text) => unwrapPastes(withoutInjected(text)))
    .filter((text) => text !== "")
    .join("\n")

export const authorOf = (record: JsonObject): Author => {
  const { content } = object(record.message)
  if (array(content).some((block) => object(block).type === "tool_result")) return "tool"
  if (record.isMeta === true) return "injected"
  if (record.isCompactSummary === true) return "compaction"
  const origin = object(record.origin).kind
  const text = typedText(content)
  const opening = OPENINGS.find(([pattern]) => pattern.test(text))?.[1]
  // A typed slash command has a human origin too.
  if (opening !== undefined && (origin !== "human" || opening === "command" || opening === "shell")) return opening
  if (text === "") return "injected"
  if (record.isSidechain === true) return "parent"
  return (origin ?? "human") === "human" && record.promptSource !== "system" ? "human" : "machine"
}

/** The prompt that someone sent, if the record holds one: a `user` record, or a prompt absorbed mid-turn. */
export const promptOf = (record: JsonObject): string | undefined => {
  if (record.type === "user")
    return authorOf(record) === "human" ? typedText(object(record.message).content) : undefined
  const { type, commandMode, origin, prompt, isMeta } = object(record.attachment)
  if (type !== "queued_command" || commandMode !== "prompt") return undefined
  return promptOf({ type: "user", origin, isMeta, message: { content: prompt } })
}
