import type { Call, ToolInput } from "../../testing/script/steps.ts"

/** A script's call, as a call of one of this agent's tools. */
export function toolUse(call: Call): { readonly name: string; readonly input: ToolInput } {
  switch (call.type) {
    case "shell":
      return {
        name: "Bash",
        input: {
          command: call.command,
          description: "Run a command",
          ...(call.background && { run_in_background: true }),
        },
      }
    case "tool":
      return { name: call.server === undefined ? call.name : `mcp__${call.server}__${call.name}`, input: call.input }
    case "question": {
      const options = call.options.map((label) => ({ label, description: `Choose ${label}` }))
      const questions = [{ question: call.question, header: "Question", multiSelect: false, options }]
      return { name: "AskUserQuestion", input: { questions } }
    }
    case "subagent":
      return {
        name: "Agent",
        input: { description: "Help out", prompt: call.prompt, subagent_type: "general-purpose" },
      }
  }
}
