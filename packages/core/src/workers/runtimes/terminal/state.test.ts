import { describe, expect, it } from "vitest"
import type { Live } from "../../../agents/abilities.ts"
import { decideState, type Facts, FLUSH_GRACE_MS, START_GRACE_MS } from "./state.ts"
import { step, type Turn } from "../../store/turns.ts"

const NOW = 1_000_000
const LONG_AGO = NOW - FLUSH_GRACE_MS

const says = (state: Live["state"], since?: number): Live => ({
  state,
  since,
  evidence: { source: "status-file", detail: state },
})

const turnAt = (at: number, more?: Partial<Turn>): Turn => ({
  ...step({ offset: 0, ended: [] }, { kind: "started" }, { start: 0, end: 1, at }).open!,
  ...more,
})

const verdictOf = (facts: Partial<Facts>): string => {
  const calm = {
    live: says("idle"),
    turn: undefined,
    hasBackgroundWork: false,
    screen: undefined,
    launchedAt: NOW,
    now: NOW,
  }
  const { state, evidence, endsTurn } = decideState({ ...calm, ...facts })
  return `${state} by ${evidence.source}${endsTurn ? ", ending the turn" : ""}`
}

describe("a worker's state", () => {
  it.each<[string, Partial<Facts>, string]>([
    ["is the agent's word when nothing else speaks", {}, "idle by status-file"],
    ["is busy outside a turn, as in a compaction", { live: says("busy") }, "busy by status-file"],
    ["is waiting at a menu that the agent doesn't signal", { screen: "dialog" }, "waiting by screen"],
    [
      "is waiting at a dialog before the agent is ready",
      { live: says("starting"), screen: "dialog" },
      "waiting by screen",
    ],
    ["is waiting on the signal alone where there is no screen", { live: says("waiting") }, "waiting by status-file"],
    ["is busy while the signal outlasts its dialog", { live: says("waiting"), screen: "input" }, "busy by screen"],
    [
      "is starting until the grace is over",
      { live: says("starting"), launchedAt: NOW - START_GRACE_MS + 1 },
      "starting by status-file",
    ],
    [
      "is unknown after a silent start",
      { live: says("starting"), launchedAt: NOW - START_GRACE_MS },
      "unknown by process",
    ],
    [
      "is busy in a turn that began after the agent said idle",
      { live: says("idle", 1), turn: turnAt(2) },
      "busy by transcript",
    ],
    [
      "is busy while the transcript may still be flushed",
      { live: says("idle", LONG_AGO + 1), turn: turnAt(1) },
      "busy by transcript",
    ],
    [
      "is idle after an Escape that left no record",
      { live: says("idle", LONG_AGO), turn: turnAt(1) },
      "idle by status-file, ending the turn",
    ],
    ["is busy in an open turn if the idle signal has no time", { turn: turnAt(1) }, "busy by transcript"],
    ["is busy in an open turn with no signal at all", { live: says("unknown"), turn: turnAt(1) }, "busy by transcript"],
    [
      "is busy while a subagent works on",
      { turn: turnAt(1, { inBackground: true }), hasBackgroundWork: true },
      "busy by transcript",
    ],
    [
      "is idle once the subagents are done",
      { turn: turnAt(1, { inBackground: true }) },
      "idle by status-file, ending the turn",
    ],
  ])("%s", (_name, facts, verdict) => expect(verdictOf(facts)).toBe(verdict))
})
