import { closest, distance } from "fastest-levenshtein"

/** Longer text is no typing mistake, and comparing it would take long. */
const LONGEST = 200

/** The candidate that `typed` is most likely a misspelling of, if any is close. */
export const nearest = (typed: string, candidates: ReadonlyArray<string>): string | undefined => {
  if (candidates.length === 0 || typed.length > LONGEST) return undefined
  const lower = candidates.map((candidate) => candidate.toLowerCase())
  const best = closest(typed.toLowerCase(), lower)
  const isClose = distance(typed.toLowerCase(), best) <= Math.max(2, best.length / 3)
  return isClose ? candidates[lower.indexOf(best)] : undefined
}

/** A sentence to append to a message, with its leading space; empty if nothing is close. */
export const didYouMean = (typed: string, candidates: ReadonlyArray<string>): string => {
  const match = nearest(typed, candidates)
  return match === undefined ? "" : ` Did you mean ${JSON.stringify(match)}?`
}

/** Whether `typed` is `meant` but for its case, two swapped letters, or one letter too few. */
export const isOneSlip = (typed: string, meant: string): boolean =>
  [...meant].some((letter, at) =>
    [
      meant,
      meant.slice(0, at) + meant.slice(at + 1),
      meant.slice(0, at) + meant.charAt(at + 1) + letter + meant.slice(at + 2),
    ].includes(typed.toLowerCase()),
  )
