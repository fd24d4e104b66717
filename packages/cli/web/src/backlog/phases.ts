import type { Task } from "@muster/contracts"

export const PHASES = { work: "At work", waiting: "Waiting", line: "In the line", checked: "Being checked" } as const
export type Phase = keyof typeof PHASES

/** By a timeline's entry: what begins with it. Null ends a phase, and any other entry changes nothing. */
const BEGINS = new Map<string, Phase | null>([
  ...["started", "running", "handed back", "moved on"].map((what) => [what, "work"] as const),
  ...["waiting", "limited", "review", "failed"].map((what) => [what, "waiting"] as const),
  ...["completed", "examined", "checking"].map((what) => [what, "checked"] as const),
  ...["queued", "merged", "cancelled"].map((what) => [what, null] as const),
  ["in the line", "line"],
])

export interface Stretch {
  readonly phase: Phase
  /** Epoch milliseconds. One that still lasts has no end. */
  readonly from: number
  readonly to: number | undefined
}

export const stretchesOf = ({ timeline }: Pick<Task, "timeline">): ReadonlyArray<Stretch> => {
  const turns = timeline
    .flatMap(({ at, what }) => (BEGINS.has(what) ? { from: Date.parse(at), phase: BEGINS.get(what) } : []))
    .filter(({ phase }, at, all) => phase !== all[at - 1]?.phase)
  return turns.flatMap(({ from, phase }, at) => (phase ? { phase, from, to: turns[at + 1]?.from } : []))
}
