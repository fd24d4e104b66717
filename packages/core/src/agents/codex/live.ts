import { Effect } from "effect"
import type { AgentTerminal, Live, Probe } from "../abilities.ts"
import { mainThread, threadsOf } from "./threads.ts"

/** The mark in the brackets blinks. */
const NEEDS_PERSON = /^\[ . \] Action Required/
/** The title that muster asks for: `Ready | 01a2ad43-d033-77a0-9555-c7ebf...`. */
const TITLE = /(\w+) \| ([\da-f]{8}-[\da-f-]+)/

const stateOf = ({ title = "", record }: Probe): Pick<Live, "state" | "evidence"> => {
  const [, status] = TITLE.exec(title) ?? []
  const evidence = { source: "pane-title", detail: status ?? "no status yet" } as const
  if (NEEDS_PERSON.test(title)) return { state: "waiting", evidence: { ...evidence, detail: "Action Required" } }
  if (status === "Ready") return { state: "idle", evidence }
  if (status !== undefined) return { state: status === "Starting" ? "starting" : "busy", evidence }
  if (record.mode === "terminal" && record.worker_state === "starting") return { state: "starting", evidence }
  // With no title to go by, an open turn in the rollout makes it busy.
  return { state: "idle", evidence: { source: "transcript", detail: "no turn is open" } }
}

export const sense: AgentTerminal["sense"] = (probe) =>
  Effect.gen(function* () {
    const { record, title = "", closely } = probe
    const live = stateOf(probe)
    const [, , prefix] = TITLE.exec(title) ?? []
    const isSameThread = prefix !== undefined && record.agent_session_id?.startsWith(prefix)
    // A rewind moves the thread to a new file, which shows as work that the known file doesn't hold.
    const isSameFile = record.transcript_path !== null && (live.state === "idle" || record.open_turn !== null)
    if (isSameThread && isSameFile && !closely) return live
    const threads = yield* threadsOf(probe.process.pid)
    const session = prefix === undefined ? yield* mainThread(threads) : threads.find(({ id }) => id.startsWith(prefix))
    return { ...live, session }
  })
