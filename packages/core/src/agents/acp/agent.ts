import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import type { FileReader } from "../../system/FileReader.ts"
import type { Agent } from "../Agent.ts"
import type { Entry, Head, TranscriptFile } from "../AgentHistory.ts"
import { usualSandbox } from "../AgentSandbox.ts"
import { type JsonObject, string } from "../json.ts"
import type { AgentProtocol } from "../protocol.ts"
import { forEachRecord, timeOf } from "../records.ts"
import { acpMeter } from "./meter.ts"

/** The records that the relay writes down. */
const entries = (record: JsonObject): ReadonlyArray<Entry> => {
  const [text, callId] = [string(record.text) ?? "", String(record.id)]
  const called = { name: string(record.tool) ?? "", input: record.input }
  switch (record.type) {
    case "prompt":
      return [{ kind: "end" }, { kind: "user", text }]
    case "reply":
      return [{ kind: "reply", key: "", text, thinking: string(record.thinking) }]
    case "call":
      return [{ kind: "reply", key: "", call: { id: callId, ...called } }]
    case "input":
      return [{ kind: "outcome", callId, update: (call) => ({ ...call, ...called }) }]
    case "denied":
      return [{ kind: "outcome", callId, update: (call) => ({ ...call, isError: true, denied: true }) }]
    case "result": {
      const result = { result: text, ...(record.failed === true && { isError: true }) }
      return [{ kind: "outcome", callId, done: true, update: (call) => ({ ...call, ...result }) }, { kind: "end" }]
    }
    case "end":
      if (record.outcome === "completed") return [{ kind: "end" }]
      return [{ kind: "end" }, { kind: "notice", text: record.outcome === "failed" ? text : "Interrupted" }]
    default:
      return []
  }
}

const head = ({ id, path }: TranscriptFile): Effect.Effect<Head | undefined, FileError, FileReader> =>
  Effect.gen(function* () {
    let found: Head | undefined
    yield* forEachRecord(path, {}, (first) => {
      const [session = id, cwd = null] = [string(first.session), string(first.cwd)]
      found = { id: session, cwd, branch: null, subagent: false, began: timeOf(first) }
      return false
    })
    return found
  })

export type AcpAgentOptions = Pick<Agent, "name"> &
  Partial<
    Pick<
      Agent,
      "label" | "program" | "npmPackage" | "testedVersion" | "sessionVariables" | "projectSettings" | "sandbox"
    >
  > &
  Partial<Pick<AgentProtocol, "launchArguments" | "namesModel" | "startSeconds">> & {
    /** It is known to tell of its tokens or its cost. */
    readonly reportsUse?: boolean
  }

/** An agent of which muster knows only that it speaks ACP. Its history is what muster has heard of it. */
export const acpAgent = ({
  launchArguments = ({ args }) => args,
  namesModel,
  startSeconds,
  reportsUse,
  ...identity
}: AcpAgentOptions): Agent => ({
  label: identity.name,
  sandbox: usualSandbox(identity.name),
  ...identity,
  home: { fallback: `$MUSTER_HOME/agents/${encodeURIComponent(identity.name)}` },
  turns: { takesSessionId: () => false, findTranscript: () => Effect.succeed(undefined) },
  history: {
    recognises: ({ type, agent }) => type === "session" && agent === identity.name,
    head,
    parser: () => ({ entries }),
    meter: acpMeter(identity.name, !reportsUse),
  },
  protocol: { wire: "acp", launchArguments, namesModel, startSeconds, isTranscribed: true },
})
