import { Effect } from "effect"
import type { AgentTerminal, Live, Lookup, Probe, SessionLocation } from "../abilities.ts"
import { mainThreads, threadsOf } from "./threads.ts"

/** The mark in the brackets blinks. */
const NEEDS_PERSON = /^\[ . \] Action Required/
/** The title that muster asks for: `Ready | 01a2ad43-d033-77a0-9555-c7ebf...`. */
const TITLE = /(\w+) \| ([\da-f]{8}-[\da-f-]+)/

/** With no title to go by, an open turn in the rollout makes it busy. */
const BY_ROLLOUT: Live = { state: "idle", evidence: { source: "transcript", detail: "no turn is open" } }

const stateOf = ({ title = "", record }: Probe): Pick<Live, "state" | "evidence"> => {
  const [, status] = TITLE.exec(title) ?? []
  const evidence = { source: "pane-title", detail: status ?? "no status yet" } as const
  if (NEEDS_PERSON.test(title)) return { state: "waiting", evidence: { ...evidence, detail: "Action Required" } }
  if (status === "Ready") return { state: "idle", evidence }
  if (status !== undefined) return { state: status === "Starting" ? "starting" : "busy", evidence }
  if (record.mode === "terminal" && record.worker_state === "starting") return { state: "starting", evidence }
  return BY_ROLLOUT
}

export const ELSEWHERE = "Its pane shows a side conversation, or a subagent's. Go back to the main one there."

export interface View {
  readonly session: SessionLocation | undefined
  /** Whether the pane shows that session. Undefined where there are others to show, and the title doesn't tell. */
  readonly isShown: boolean | undefined
}

export const viewOf = ({ record, process, title = "" }: Probe): Lookup<View> =>
  Effect.gen(function* () {
    const [, , prefix] = TITLE.exec(title) ?? []
    const threads = yield* threadsOf(process.pid)
    const mains = yield* mainThreads(threads)
    if (prefix === undefined) return { session: mains[0], isShown: mains.length === threads.length || undefined }
    const shown = threads.find(({ id }) => id.startsWith(prefix))
    if (shown === undefined || mains.includes(shown)) return { session: shown, isShown: true }
    return { session: mains.find(({ id }) => id === record.agent_session_id) ?? mains[0], isShown: false }
  })

export const sense: AgentTerminal["sense"] = (probe) =>
  Effect.gen(function* () {
    const { record, title = "", closely } = probe
    const live = stateOf(probe)
    const [, , prefix] = TITLE.exec(title) ?? []
    const isSameThread = prefix !== undefined && record.agent_session_id?.startsWith(prefix)
    // A rewind moves the thread to a new file, which shows as work that the known file doesn't hold.
    const isSameFile = record.transcript_path !== null && (live.state === "idle" || record.open_turn !== null)
    if (isSameThread && isSameFile && !closely) return live
    const { session, isShown } = yield* viewOf(probe)
    if (isShown !== false) return { ...live, session }
    // The title's status is the other conversation's.
    return { ...(live.state === "waiting" ? live : BY_ROLLOUT), session, elsewhere: ELSEWHERE }
  })
