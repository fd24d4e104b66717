import type { AgentHeadless } from "../abilities.ts"
import { number, object, string } from "../json.ts"
import { errorText } from "./signals.ts"

/** The output of `codex exec --json`. Its `error` records are also sent for retries, so only `turn.failed` is final. */
export const headlessOutput: AgentHeadless["output"] = (known, record) => {
  const item = object(record.item)
  const said = known.reply ?? { text: "", outcome: "interrupted", denials: [] }
  switch (record.type) {
    case "thread.started":
      return { ...known, sessionId: string(record.thread_id) }
    case "item.completed":
      return item.type === "agent_message" ? { ...known, reply: { ...said, text: string(item.text) ?? "" } } : known
    case "turn.completed": {
      const { input_tokens, output_tokens } = object(record.usage)
      const sessionTokens = (number(input_tokens) ?? 0) + (number(output_tokens) ?? 0)
      return { ...known, reply: { ...said, outcome: "completed", sessionTokens } }
    }
    case "turn.failed":
      return { ...known, reply: { ...said, outcome: "failed", text: errorText(record.error) ?? "" } }
    default:
      return known
  }
}
