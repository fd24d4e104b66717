import { type McpServer, type ReadResourceResult, ResourceTemplate } from "@modelcontextprotocol/server"
import { Json } from "@muster/core"
import {
  failureView,
  makeTeamOffer,
  type TeamServices,
  type TeamTool,
  workflowPrompt,
  WORKFLOWS,
} from "@muster/core/team"
import { Effect } from "effect"
import { described, type ServerDefinition } from "./server.ts"
import { tool } from "./tool.ts"

/** As in claude-team, a failure is an ordinary result with `error` and `hint`: some clients throw on `isError`. */
const asResult = (work: ReturnType<TeamTool["handle"]>): Effect.Effect<object, never, TeamServices> =>
  Effect.merge(Effect.mapError(work, failureView))

/** Claude Code shows each as a slash command. */
const registerPrompts = (server: McpServer): void => {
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

/** All that `muster mcp` offers, on either transport. */
export const makeTeamServer = (): ServerDefinition<TeamServices> => {
  const { instructions, tools, resources } = makeTeamOffer()
  return {
    name: "muster",
    instructions,
    tools: tools.map((one) => tool({ ...one, handle: (input) => asResult(one.handle(input)) })),
    extend: (server, run) => {
      registerPrompts(server)
      for (const { name, uri, description, read } of resources) {
        const about = { description, mimeType: "application/json" }
        const answer = async ({ href }: URL, id: unknown, signal: AbortSignal): Promise<ReadResourceResult> => {
          const text = JSON.stringify(await run(asResult(read(decodeURIComponent(String(id)))), signal))
          return { contents: [{ uri: href, mimeType: about.mimeType, text }] }
        }
        if (!uri.includes("{"))
          server.registerResource(name, uri, about, (url, { mcpReq }) => answer(url, "", mcpReq.signal))
        else
          server.registerResource(
            name,
            new ResourceTemplate(uri, { list: undefined }),
            about,
            (url, { session_id }, { mcpReq }) => answer(url, session_id, mcpReq.signal),
          )
      }
    },
  }
}
