import { Effect } from "effect"
import { findCall } from "../run/calls.ts"
import { logDecision } from "../run/log.ts"
import { instanceOf, openRun } from "../run/Run.ts"
import { checkDenyRules, decide, type Policy, type ToolCall, type Verdict } from "./decide.ts"

/** The rules of one member of a run. Its decisions go to the run's logs. */
export const openGate = Effect.fn("openGate")(function* (folder: string, instanceId: string) {
  const run = yield* openRun(folder)
  const call = yield* findCall(run, instanceId)
  const { allowedTools, disallowedTools, directories } = yield* instanceOf(run, call.member.name)
  const policy: Policy = { allow: allowedTools, deny: disallowedTools, cwd: directories[0] }
  const log = ({ tool, input }: ToolCall, { allowed, reason }: Verdict): ReturnType<typeof logDecision> =>
    logDecision(run, call, { tool, input }, allowed, reason)
  return {
    run,
    /** For a call that the agent would ask a person about. */
    decide: (request: ToolCall) => Effect.tap(decide(policy, request), (verdict) => log(request, verdict)),
    /** For every call, pre-approved or not: the refusal, if a deny rule matches. */
    checkDenyRules: (request: ToolCall) =>
      Effect.tap(checkDenyRules(policy, request), (verdict) => (verdict ? log(request, verdict) : Effect.void)),
  }
})
