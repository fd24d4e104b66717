import type { Call, ToolInput } from "../../testing/script/steps.ts"

/** A script's call, as a call of one of this agent's tools. */
export function toolUse(call: Call): { readonly name: string; readonly input: ToolInput } {
  switch (call.type) {
    case "shell":
      return {
        name: "bash",
        input: { command: call.background ? `(${call.command}) >/dev/null 2>&1 &` : call.command },
      }
    case "tool":
      return { name: call.server === undefined ? call.name : `${call.server}_${call.name}`, input: call.input }
    case "question": {
      const options = call.options.map((label) => ({ label, description: `Choose ${label}` }))
      return { name: "question", input: { questions: [{ question: call.question, header: "Question", options }] } }
    }
    case "subagent":
      return { name: "task", input: { description: "Help out", prompt: call.prompt, subagent_type: "general" } }
  }
}
