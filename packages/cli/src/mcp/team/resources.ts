import { type McpServer, type ReadResourceResult, ResourceTemplate } from "@modelcontextprotocol/server"
import { Workers } from "@muster/core"
import { examineWorker, failureView, type ListTeam, screenView, type TaggedFailure } from "@muster/core/team"
import { Effect } from "effect"
import type { RunRequest } from "../server.ts"
import type { TeamServices } from "./services.ts"

type Read = Effect.Effect<object, TaggedFailure, TeamServices>

const mimeType = "application/json"

const OF_A_WORKER: ReadonlyArray<{ name: string; description: string; read: (ref: string) => Read }> = [
  { name: "status", description: "A worker, as examine_worker gives it.", read: examineWorker },
  {
    name: "screen",
    description: "What a worker's terminal shows.",
    read: (ref) => Effect.flatMap(Workers, ({ screen }) => Effect.map(screen(ref), (text) => screenView(ref, text))),
  },
]

export const registerResources = (server: McpServer, run: RunRequest<TeamServices>, listTeam: ListTeam): void => {
  const answer = async (uri: URL, read: Read, signal: AbortSignal): Promise<ReadResourceResult> => {
    const value = await run(Effect.merge(Effect.mapError(read, failureView)), signal)
    return { contents: [{ uri: uri.href, mimeType, text: JSON.stringify(value) }] }
  }
  server.registerResource("list", "sessions://list", { description: "Every open worker.", mimeType }, (uri, context) =>
    answer(uri, listTeam({ include_closed: false }), context.mcpReq.signal),
  )
  for (const { name, description, read } of OF_A_WORKER) {
    const template = new ResourceTemplate(`sessions://{session_id}/${name}`, { list: undefined })
    server.registerResource(name, template, { description, mimeType }, (uri, { session_id }, context) =>
      answer(uri, read(decodeURIComponent(String(session_id))), context.mcpReq.signal),
    )
  }
}
