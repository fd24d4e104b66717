import { isoTime } from "../time.ts"
import type { Trouble } from "./record.ts"
import { becomes, type Changes } from "./transitions.ts"

/** What a run does about its agents' troubles: how long it waits, and which agents it gives no work. */

const FIRST_PAUSE_MS = 5000
const LONGEST_PAUSE_MS = 5 * 60_000
/** With those pauses, an hour. Counting tries lets no sleep of the machine use the hour up. */
export const MOST_TRIES = 17
/** An agent that is out is tried again after this long. A turn that lasts as long ends a spell of trouble. */
const OUT_MS = 15 * 60_000
/** This many tasks in a row with one error say more of their agent than of themselves. */
const IN_A_ROW = 3
/** A turn that has gone on this long has reached its model. */
const ALIVE_MS = 60_000

export const pauseAfter = (tries: number, first: number = FIRST_PAUSE_MS): number =>
  Math.min(first * 2 ** (tries - 1), LONGEST_PAUSE_MS)

/** Whether a pause is over. It is if the clock has been set back past its start. */
export const hasPassed = (at: number, pauseMs: number, now: number): boolean => now >= at + pauseMs || now < at

export const troubleAfter = (earlier: Trouble | undefined, now: Omit<Trouble, "tries">): Trouble => {
  const goesOn = earlier?.agent === now.agent && !hasPassed(earlier.at, OUT_MS + LONGEST_PAUSE_MS, now.at)
  return { ...now, tries: goesOn ? earlier.tries + 1 : 1 }
}

/** Ids and times differ between two of one error. */
export const isAlike = (one: Pick<Trouble, "agent" | "text">, other: Pick<Trouble, "agent" | "text">): boolean =>
  one.agent === other.agent && one.text.replace(/[\w-]*\d[\w-]*/g, "") === other.text.replace(/[\w-]*\d[\w-]*/g, "")

/** Nothing but a person, or much time, will mend it. */
const isLasting = ({ cause, tries }: Trouble): boolean =>
  cause === "account" || cause === "streak" || (cause === "passing" && tries > MOST_TRIES)

/** By agent: why it is given no work. */
export type Outages = ReadonlyMap<string, Trouble>

export interface Evidence {
  /** The tasks' unresolved troubles, each with how long its worker has been at work since. */
  readonly troubles: ReadonlyArray<{ readonly trouble: Trouble; readonly busyMs: number }>
  /** By agent: when it last ended a turn well. */
  readonly lastGood: ReadonlyMap<string, number>
  readonly now: number
  /** When the run began. */
  readonly since: number
}

/** An outage outlasts the tasks that showed it, since those may have moved on to another agent. */
export const outagesAfter = (before: Outages, { troubles, lastGood, now, since }: Evidence): Outages => {
  const isNews = ({ agent, at, cause }: Trouble): boolean =>
    at >= (lastGood.get(agent) ?? (cause === "account" ? 0 : since))
  const isOver = ({ at, until = at + OUT_MS }: Trouble): boolean => hasPassed(at, until - at, now)
  const outages = new Map([...before].filter(([, one]) => one.cause !== "passing" && isNews(one) && !isOver(one)))
  const open = troubles.flatMap(({ trouble, busyMs }) => (busyMs < ALIVE_MS ? trouble : []))
  for (const { trouble, busyMs } of troubles) if (busyMs >= ALIVE_MS) outages.delete(trouble.agent)
  for (const trouble of open) {
    const { agent, cause } = trouble
    const isSame = (other: Trouble): boolean => other.cause === cause && isNews(other) && isAlike(other, trouble)
    const isInARow = (cause === "other" || cause === "passing") && open.filter(isSame).length >= IN_A_ROW
    if (cause === "limit" ? !isOver(trouble) : isInARow || (isLasting(trouble) && isNews(trouble)))
      outages.set(agent, cause === "other" ? { ...trouble, cause: "streak" } : trouble)
  }
  return outages
}

/** The first of an agent and its fallbacks that can take work. */
export const agentFor = (wanted: string, fallback: ReadonlyArray<string>, outages: Outages): string | undefined =>
  [wanted, ...fallback].find((agent) => !outages.has(agent))

export const outageInWords = ({ agent, cause, text }: Trouble): string => {
  if (cause === "limit") return `${agent} has hit a usage limit.`
  if (cause === "account") return `${agent}'s account is refused, so log it in again or add credit: ${text}`
  return `${agent} fails ${cause === "streak" ? `${IN_A_ROW} tasks in a row with one error` : "again and again"}: ${text}`
}

interface Moment {
  readonly now: number
  readonly since: number
}

/** How a task waits its trouble out, and whether it is time to try again. */
export const waitOut = (
  trouble: Trouble,
  { now, since }: Moment,
): { readonly facts: Changes; readonly isDue: boolean } => {
  const { cause, text, at, tries, until = at + pauseAfter(tries) } = trouble
  if (isLasting(trouble)) {
    const advice = [{ action: "task run", to: "go on once that is mended" }]
    return {
      facts: becomes("waiting", { detail: outageInWords(trouble), advice }),
      isDue: at <= since || hasPassed(at, OUT_MS, now),
    }
  }
  const detail = cause === "limit" ? null : `Its model failed, and is tried again: ${text}`
  return { facts: becomes("limited", { resetsAt: isoTime(until), detail }), isDue: hasPassed(at, until - at, now) }
}
