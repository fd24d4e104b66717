import { openSwarmGate, type SwarmGateOptions } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Layer, Schema } from "effect"
import { serveOnStdio } from "../../mcp/server.ts"
import { tool } from "../../mcp/tool.ts"
import { commandOn } from "../../output/run.ts"

const Anything = Schema.Record({ key: Schema.String, value: Schema.Unknown })
/** Open to more keys, such as `tool_use_id`: a newer agent may add its own. */
const Request = Schema.Struct({ tool_name: Schema.String, input: Anything }, Anything)

export const toolsMcp = commandOn(Layer.merge(layerBase(), layerFileLock))(function* (flags: SwarmGateOptions) {
  const judge = yield* openSwarmGate(flags)
  const check = tool({
    name: "check_permission",
    description: "Decides whether a tool call may run. The agent calls it in place of asking a person.",
    effect: "read",
    input: Request,
    handle: ({ tool_name, input }) =>
      Effect.map(judge({ tool: tool_name, input }), ({ allowed, reason }) =>
        JSON.stringify(allowed ? { behavior: "allow", updatedInput: input } : { behavior: "deny", message: reason }),
      ),
  })
  yield* serveOnStdio({ name: "claude-swarm-permissions", tools: [check] })
})
