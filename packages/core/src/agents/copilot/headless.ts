import type { Reply } from "@muster/contracts"
import type { AgentHeadless } from "../abilities.ts"
import { object, string } from "../json.ts"
import { FILTERED, isSubagents } from "./events.ts"

/** Standard output has the session's events, and then a `result`. Only an error or the exit code tells of a failure. */
export const headlessOutput: AgentHeadless["output"] = (known, event) => {
  const data = object(event.data)
  const withReply = (outcome: Reply["outcome"], text: string): typeof known => ({
    ...known,
    reply: { text, outcome, denials: [] },
  })
  if (isSubagents(event)) return known
  if (event.type === "assistant.message") return { ...known, said: string(data.content) || known.said }
  if (event.type === "session.error") return withReply("failed", String(data.message))
  if (event.type === "abort") return withReply("interrupted", known.said ?? "")
  if (event.type !== "result") return known
  if (known.said === FILTERED) return { ...withReply("failed", FILTERED), sessionId: string(event.sessionId) }
  const ended =
    event.exitCode === 0 && known.reply?.outcome !== "interrupted" ? withReply("completed", known.said ?? "") : known
  return { ...ended, sessionId: string(event.sessionId) }
}
