import type { Evidence, WorkerState } from "@muster/contracts"
import type { Live } from "../../../agents/abilities.ts"
import { isWithin } from "../../../time.ts"
import type { Turn } from "../../store/turns.ts"

/** Claude Code writes its status before its transcript, so an idle status ends an open turn only after this long. */
export const FLUSH_GRACE_MS = 2000
/** An agent that gives no signal for this long is no longer taken to be starting. */
export const START_GRACE_MS = 60_000

export interface Facts {
  readonly live: Live
  /** The turn that the transcript leaves open. */
  readonly turn: Turn | undefined
  readonly hasBackgroundWork: boolean
  /** Undefined if the screen wasn't read. */
  readonly screen: "input" | "dialog" | "other" | undefined
  readonly launchedAt: number
  readonly now: number
}

export interface Verdict {
  readonly state: WorkerState
  readonly evidence: Evidence
  /** The open turn is over, though its transcript doesn't say so. */
  readonly endsTurn?: boolean
}

const by = (state: WorkerState, source: Evidence["source"], detail: string): Verdict => ({
  state,
  evidence: { source, detail },
})

/** The state of a worker whose agent lives, and the signal that decides it. */
export const decideState = ({ live, turn, hasBackgroundWork, screen, launchedAt, now }: Facts): Verdict => {
  const said = { state: live.state, evidence: live.evidence }
  if (screen === "dialog") return live.state === "waiting" ? said : by("waiting", "screen", "a dialog is open")
  // The signal comes before the dialog is drawn, and stays a moment after it is answered.
  if (live.state === "waiting") return screen === "input" ? by("busy", "screen", "no dialog is open") : said
  if (live.state === "starting") {
    return isWithin(START_GRACE_MS, launchedAt, now)
      ? said
      : by("unknown", "process", "alive, with no signal since its launch")
  }
  if (live.state === "busy" || turn === undefined) return said
  if (hasBackgroundWork) return by("busy", "transcript", "a subagent is in a turn")
  const isOver =
    live.since === undefined
      ? turn.inBackground
      : (live.since >= turn.opened.at || turn.answered) &&
        !isWithin(FLUSH_GRACE_MS, Math.max(live.since, turn.lastSignalAt), now)
  return live.state === "idle" && isOver ? { ...said, endsTurn: true } : by("busy", "transcript", "a turn is open")
}
