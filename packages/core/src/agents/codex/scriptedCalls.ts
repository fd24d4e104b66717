import type { Call, ToolInput } from "../../testing/script/steps.ts"

/** Codex hands a command that outlasts this back to the model, still running. */
const YIELD_MS = { foreground: 30_000, background: 250 }

/** A script's call, as a call of one of this agent's tools. */
export function functionCall(call: Call): {
  readonly name: string
  readonly namespace?: string
  readonly input: ToolInput
} {
  switch (call.type) {
    case "shell":
      return {
        name: "exec_command",
        input: {
          cmd: call.command,
          login: false,
          yield_time_ms: call.background ? YIELD_MS.background : YIELD_MS.foreground,
          ...(call.approval && { sandbox_permissions: "require_escalated", justification: "May I run this?" }),
        },
      }
    case "tool":
      return { name: call.name, namespace: call.server && `mcp__${call.server}`, input: call.input }
    case "question": {
      const options = call.options.map((label) => ({ label, description: `Choose ${label}` }))
      const questions = [{ id: "question", header: "Question", question: call.question, options }]
      return { name: "request_user_input", input: { questions } }
    }
    case "subagent":
      return { name: "spawn_agent", namespace: "multi_agent_v1", input: { message: call.prompt } }
  }
}
