import { InvalidInputError } from "@muster/contracts"
import { decide, type ToolCall } from "@muster/core/swarm/permissions/decide"
import { openGate } from "@muster/core/swarm/permissions/gate"
import { parseRule, splitRules } from "@muster/core/swarm/permissions/rules"
import { announceProcess } from "@muster/core/swarm/run/Run"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Schema } from "effect"
import { serveOnStdio } from "../../mcp/server.ts"
import { tool } from "../../mcp/tool.ts"
import { runCommand } from "../../output/run.ts"

interface Flags {
  readonly run?: string
  readonly instanceId?: string
  readonly allowedTools?: ReadonlyArray<string>
  readonly disallowedTools?: ReadonlyArray<string>
}

const Anything = Schema.Record({ key: Schema.String, value: Schema.Unknown })
/** Open to more keys, such as `tool_use_id`: a newer Claude Code may add its own. */
const Request = Schema.Struct({ tool_name: Schema.String, input: Anything }, Anything)

const makeJudge = Effect.fnUntraced(function* ({
  run,
  instanceId = "",
  allowedTools = [],
  disallowedTools = [],
}: Flags) {
  if (run !== undefined) {
    const gate = yield* openGate(run, instanceId)
    yield* announceProcess(gate.run, "mcp_permissions")
    return gate.decide
  }
  const policy = { allow: splitRules(allowedTools), deny: splitRules(disallowedTools), cwd: process.cwd() }
  const wrong = [...policy.allow, ...policy.deny].find((rule) => parseRule(rule) === undefined)
  if (wrong !== undefined) {
    return yield* new InvalidInputError({ message: `"${wrong}" is not a tool rule. Write Tool or Tool(pattern).` })
  }
  return (call: ToolCall) => decide(policy, call)
})

const serve = Effect.fnUntraced(function* (flags: Flags) {
  const judge = yield* makeJudge(flags)
  const check = tool({
    name: "check_permission",
    description: "Decides whether a tool call may run. Claude Code calls it in place of asking a person.",
    effect: "read",
    input: Request,
    handle: ({ tool_name, input }) =>
      Effect.map(judge({ tool: tool_name, input }), ({ allowed, reason }) =>
        JSON.stringify(allowed ? { behavior: "allow", updatedInput: input } : { behavior: "deny", message: reason }),
      ),
  })
  yield* serveOnStdio({ name: "claude-swarm-permissions", tools: [check] })
}, Effect.scoped)

export const toolsMcp = (flags: Flags): Promise<void> =>
  runCommand({}, Effect.provide(serve(flags), [layerBase(), layerFileLock]))
