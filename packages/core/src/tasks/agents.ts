import { Effect } from "effect"
import { elapsedMs } from "../time.ts"
import type { Moment, Sighting } from "./sighting.ts"
import { noteCost } from "./cost.ts"
import { noteRefusalsOf } from "./refusals.ts"
import { type Outages, outageInWords, outagesAfter } from "./trouble.ts"

/** What a run learns of its agents as it goes. A kill loses only what one more failed turn would show again. */

/** With no budget to keep, a running turn's cost is only for show. */
const COST_EVERY_MS = 5000

interface AgentWatch {
  readonly enrich: (seen: Sighting, now: number, hasBudget: boolean) => Effect.Effect<Sighting, CostError, CostNeeds>
  readonly learn: (seen: ReadonlyArray<Sighting>, moment: Moment) => Effect.Effect<boolean>
  readonly outages: () => Outages
}
type CostError = Effect.Effect.Error<ReturnType<typeof noteCost>>
type CostNeeds = Effect.Effect.Context<ReturnType<typeof noteCost | typeof noteRefusalsOf>>

export const makeAgentWatch = (since: number): AgentWatch => {
  /** By worker: its running turn, and the reading of the monotonic clock at which that began. */
  const turns = new Map<string, { readonly turn: string; readonly began: number }>()
  const costed = new Map<string, { readonly turn: string | undefined; readonly at: number }>()
  const lastGood = new Map<string, number>()
  const told = new Set<string>()
  let outages: Outages = new Map()

  /** Adds how long its turn has run, and brings its cost up to date. */
  const enrich = Effect.fnUntraced(function* (seen: Sighting, now: number, hasBudget: boolean) {
    const { task, worker, record } = seen
    if (worker === undefined || record === undefined) return seen
    const [clock, { id, state, stateSince }, turn] = [yield* elapsedMs, worker, record.open_turn]
    // The wall clock is asked only about the time before this run saw the turn, so a sleep meanwhile doesn't count.
    if (turn !== null && turns.get(id)?.turn !== turn)
      turns.set(id, { turn, began: clock - Math.max(0, now - Date.parse(stateSince)) })
    // While it waits for a person, its time stands still.
    if (state !== "busy") turns.delete(id)
    const before = costed.get(id)
    const isDue =
      state === "busy" && (hasBudget || worker.budgetUsd !== undefined || clock - (before?.at ?? 0) >= COST_EVERY_MS)
    const isCosted = isDue || before === undefined || before.turn !== record.last_turn
    if (isCosted) costed.set(id, { turn: record.last_turn, at: clock })
    const priced = isCosted ? yield* noteCost(task, id) : task
    const hasEnded = record.last_turn !== undefined && before?.turn !== record.last_turn
    const current = hasEnded ? yield* noteRefusalsOf(priced, worker) : priced
    // If more than those has changed meanwhile, the record stays an old one, which no write is taken from.
    const writes = Number(priced !== task) + Number(current !== priced)
    const busyMs = clock - (turns.get(id)?.began ?? clock)
    return { ...seen, task: current.version <= task.version + writes ? current : task, busyMs }
  })

  /** True if the outages have changed. Each is told once. */
  const learn = Effect.fnUntraced(function* (seen: ReadonlyArray<Sighting>, { now }: Moment) {
    for (const { worker, reply } of seen)
      if (worker && reply?.outcome === "completed")
        lastGood.set(worker.agent, Math.max(lastGood.get(worker.agent) ?? 0, Date.parse(worker.stateSince)))
    const troubles = seen.flatMap(({ task, worker, busyMs = 0 }) =>
      task.work?.trouble && worker && task.state !== "cancelled" ? [{ trouble: task.work.trouble, busyMs }] : [],
    )
    const keysOf = (all: Outages): ReadonlyArray<string> =>
      [...all].map(([agent, { cause }]) => `${agent} ${cause}`).sort()
    const before = keysOf(outages).join()
    outages = outagesAfter(outages, { troubles, lastGood, now, since })
    for (const [agent, outage] of outages) {
      if (!told.has(`${agent} ${outage.cause}`))
        yield* Effect.logWarning(`${outageInWords(outage)}\nNothing more starts with ${agent} for now.`)
      told.add(`${agent} ${outage.cause}`)
    }
    return keysOf(outages).join() !== before
  })

  return { enrich, learn, outages: (): Outages => outages }
}
