import type { AgentTurns } from "../abilities.ts"
import { causeOf, type Causes } from "../causes.ts"
import { string } from "../json.ts"

export const REFUSED = /^The user (rejected permission|has specified a rule)/

const CAUSES: Causes = { ProviderAuthError: "account", ContextOverflowError: "context", ContentFilterError: "refusal" }

export const signals: AgentTurns["signals"] = (record) => {
  const [text, id, error] = [string(record.text) ?? "", String(record.id), string(record.error)]
  switch (record.type) {
    case "prompt":
      return [{ kind: "prompt", text }]
    case "text":
      return [{ kind: "output", text, response: string(record.message) }]
    case "call":
      return [{ kind: "call", call: { id, tool: String(record.tool), input: record.input } }]
    case "result":
      return [{ kind: "result", id, denied: REFUSED.test(error ?? "") }]
    case "response": {
      const { outcome, status, name, joined } = record
      if (outcome === "failed")
        return [{ kind: "ended", outcome, text: error, cause: causeOf({ code: name, status, text: error }, CAUSES) }]
      if (outcome === "refused") return [{ kind: "ended", outcome: "interrupted" }]
      return (outcome === "completed" && !joined) || outcome === "interrupted" ? [{ kind: "ended", outcome }] : []
    }
    default:
      return []
  }
}
