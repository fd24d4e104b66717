import type { McpServer } from "@modelcontextprotocol/server"
import { Json } from "@muster/core"
import { workflowPrompt, WORKFLOWS } from "@muster/core/team"
import { described } from "../server.ts"

/** Claude Code shows each as a slash command. */
export const registerPrompts = (server: McpServer): void => {
  for (const workflow of WORKFLOWS) {
    const { name, description, argument } = workflow
    const properties = argument ? { [argument.name]: { type: "string", description: argument.description } } : {}
    const argsSchema = described(() => ({ type: "object", properties }))
    server.registerPrompt(name, { description, argsSchema }, (args) => {
      const text = workflowPrompt(workflow, argument && Json.string(Json.object(args)[argument.name]))
      return { messages: [{ role: "user", content: { type: "text", text } }] }
    })
  }
}
