/** What to check and land next in a line of waiting changes. A chain is some of them, in order, on top of the target. */

export type Chain = ReadonlyArray<string>

/** One run of the check on a chain's files. Runs side by side have one round. */
export interface Run {
  readonly passed: boolean
  readonly round: number
}

export interface Line {
  /** The changes that wait with one check, oldest first. At least one. */
  readonly waiting: Chain
  /** Oldest first. The empty chain is the target alone. */
  readonly runsOf: (chain: Chain) => ReadonlyArray<Run>
  /** How many checks may run side by side, and how many changes one may cover. */
  readonly slots: number
  readonly batch: number
  /** How many changes have lately landed, and been blamed. */
  readonly landed: number
  readonly blamed: number
}

export type Move =
  | { readonly kind: "check"; readonly chains: ReadonlyArray<Chain> }
  | { readonly kind: "land"; readonly chain: Chain }
  /** The oldest change fails. `blame`: twice, and the target passes. `red`: and so does the target alone. */
  | { readonly kind: "blame" | "red" }

const hasPassed = (runs: ReadonlyArray<Run>): boolean => runs.some(({ passed }) => passed)

const prefixesOf = ({ runsOf, batch }: Line, changes: Chain): ReadonlyArray<ReadonlyArray<Run>> =>
  changes.slice(0, batch).map((_, at) => runsOf(changes.slice(0, at + 1)))

/** A check tells most when it is as likely to fail as to pass, so the window follows the share of bad changes. */
const windowOf = ({ landed, blamed }: Line, slots: number): number =>
  Math.max(slots, Math.round((0.7 * Math.sqrt(slots) * (landed + blamed + 16)) / (blamed + 0.5)))

/** The prefixes that narrow the first failure down best or, with none known, that reach furthest. */
const search = (line: Line, changes: Chain, slots: number): ReadonlyArray<Chain> => {
  const prefixes = prefixesOf(line, changes)
  const good = prefixes.findLastIndex(hasPassed) + 1
  const bad = prefixes.findIndex((runs, at) => at >= good && runs.length > 0) + 1
  const reach = Math.min(prefixes.length - good, windowOf(line, slots))
  const sizes = Array.from({ length: slots }, (_, slot) =>
    bad > 0 ? Math.ceil(((bad - good) * (slot + 1)) / (slots + 1) - 0.5) : Math.ceil((reach * (slot + 1)) / slots),
  )
  return [...new Set(sizes.map((size) => good + Math.max(size, 1)))]
    .filter((size) => prefixes[size - 1]?.length === 0)
    .map((size) => changes.slice(0, size))
}

export const nextMove = (line: Line): Move => {
  const { waiting, runsOf, slots } = line
  const prefixes = prefixesOf(line, waiting)
  const good = prefixes.findLastIndex(hasPassed) + 1
  if (good > 0) return { kind: "land", chain: waiting.slice(0, good) }

  const [alone = []] = prefixes
  const target = runsOf([])
  const isRed = target.length >= 2 && !hasPassed(target.slice(-2))
  if (isRed && alone.length > 0) return { kind: "red" }
  // Every chain may fail on a red target, so only the changes by themselves can show which one mends it.
  if (isRed) {
    const untried = waiting.map((change) => [change]).filter((chain) => runsOf(chain).length === 0)
    return { kind: "check", chains: untried.slice(0, slots) }
  }
  if (alone.length === 0) return { kind: "check", chains: search(line, waiting, slots) }

  // A pass from before the failures began says nothing of a database that has gone down since.
  const began = Math.min(...prefixes.flat().map(({ round }) => round))
  const isSound = target.some(({ passed, round }) => passed && round >= began)
  if (isSound && alone.length >= 2) return { kind: "blame" }
  const doubts = [...(isSound ? [] : [[]]), ...(alone.length >= 2 ? [] : [waiting.slice(0, 1)])].slice(0, slots)
  // The other slots go on as if it were blamed already.
  return { kind: "check", chains: [...doubts, ...search(line, waiting.slice(1), slots - doubts.length)] }
}
