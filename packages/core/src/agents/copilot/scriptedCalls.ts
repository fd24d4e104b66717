import type { Call, ToolInput } from "../../testing/script/steps.ts"

/** A script's call, as a call of one of this agent's tools. */
export function toolUse(call: Call): { readonly name: string; readonly input: ToolInput } {
  switch (call.type) {
    case "shell": {
      const { command, background } = call
      return { name: "bash", input: { command, description: "Run a command", ...(background && { mode: "async" }) } }
    }
    case "tool":
      return { name: call.server === undefined ? call.name : `${call.server}-${call.name}`, input: call.input }
    case "question": {
      const properties = { answer: { type: "string", enum: call.options } }
      return { name: "ask_user", input: { message: call.question, requestedSchema: { properties } } }
    }
    case "subagent":
      return {
        name: "task",
        input: { name: "helper", description: "Help out", prompt: call.prompt, agent_type: "general-purpose" },
      }
  }
}
