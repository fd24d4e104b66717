import { InvalidInputError } from "@muster/contracts"
import { Effect } from "effect"
import type { ToolCall } from "../../agents/SwarmAgent.ts"
import { Host } from "../../system/Host.ts"
import { logDecision } from "../run/log.ts"
import { findCall } from "../run/members.ts"
import { announceProcess, instanceOf, openRun, swarmAgentNamed } from "../run/Run.ts"
import { checkDenyRules, decide, type Policy, type Verdict } from "./decide.ts"
import { parseRule, splitRules } from "./rules.ts"

/** Whose rules apply: those of a run's member, or without `run` the two lists. */
export interface SwarmGateOptions {
  /** A run's folder. */
  readonly run?: string
  readonly instanceId?: string
  readonly allowedTools?: ReadonlyArray<string>
  readonly disallowedTools?: ReadonlyArray<string>
}

const rulesOfMember = Effect.fnUntraced(function* (folder: string, instanceId: string) {
  const run = yield* openRun(folder)
  const call = yield* findCall(run, instanceId)
  const { agent, allowedTools, disallowedTools, directories } = yield* instanceOf(run, call.member.name)
  const policy: Policy = { allow: allowedTools, deny: disallowedTools, cwd: directories[0] }
  const log = ({ tool, input }: ToolCall, { allowed, reason }: Verdict): ReturnType<typeof logDecision> =>
    logDecision(run, call, { tool, input }, allowed, reason)
  return { run, agent, policy, log }
})

/** Gives the function that decides what a headless agent would ask a person about. A run logs each decision. */
export const openSwarmGate = Effect.fn("openSwarmGate")(function* (options: SwarmGateOptions) {
  if (options.run !== undefined) {
    const { run, policy, log } = yield* rulesOfMember(options.run, options.instanceId ?? "")
    yield* announceProcess(run, "mcp_permissions")
    return (call: ToolCall) => Effect.tap(decide(policy, call), (verdict) => log(call, verdict))
  }
  const [allow, deny] = [splitRules(options.allowedTools ?? []), splitRules(options.disallowedTools ?? [])]
  const wrong = [...allow, ...deny].find((rule) => parseRule(rule) === undefined)
  if (wrong !== undefined) {
    return yield* new InvalidInputError({ message: `"${wrong}" is not a tool rule. Write Tool or Tool(pattern).` })
  }
  const { cwd } = yield* Host
  return (call: ToolCall) => decide({ allow, deny, cwd }, call)
})

/** For every call of a member, pre-approved or not: what its hook has to print, if a deny rule refuses the call. */
export const answerSwarmHook = Effect.fn("answerSwarmHook")(function* (run: string, instanceId: string, input: string) {
  const { agent, policy, log } = yield* rulesOfMember(run, instanceId)
  const { denyHook } = yield* swarmAgentNamed(agent)
  const call = denyHook?.readCall(input)
  if (denyHook === undefined || call === undefined) {
    return yield* new InvalidInputError({ message: "The hook's input names no tool call, so the call is refused." })
  }
  const verdict = yield* checkDenyRules(policy, call)
  return verdict && (yield* Effect.as(log(call, verdict), denyHook.refusal(verdict.reason)))
})
