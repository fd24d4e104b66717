import { type Charges, FIELD, WIDTH } from "../index/metering.ts"
import { costOf, listedPriceOf } from "./prices.ts"

/** Every time zone's days begin on a quarter of an hour. */
export const QUARTER_HOUR = 15 * 60_000

const quarterOf = (time: number | undefined): number => Math.floor((time ?? 0) / QUARTER_HOUR)

/** A transcript's charges in a twentieth of the room. */
export interface Summary {
  /** Of its responses. */
  readonly keys: Float64Array
  /**
   * Its running costs, and a charge with the key 0 for each run of responses of one model within a quarter of an hour.
   * That has their recorded or listed cost, since a listed rate may depend on the size of each.
   */
  readonly sums: Float64Array
}

export const summarise = ({ models, numbers }: Charges): Summary => {
  const keys = new Float64Array(numbers.length / WIDTH)
  const sums = new Float64Array(numbers.length)
  let count = 0
  let last = -WIDTH
  for (let at = 0; at < numbers.length; at += WIDTH) {
    const key = numbers[at + FIELD.key] ?? 0
    if (key < 0) {
      last += WIDTH
      sums.set(numbers.subarray(at, at + WIDTH), last)
      continue
    }
    keys[count++] = key
    const time = numbers[at + FIELD.time] ?? 0
    const model = numbers[at + FIELD.model] ?? 0
    const recorded = numbers[at + FIELD.usd] ?? 0
    const price = listedPriceOf(models[model] ?? "unknown")
    const usd = recorded > 0 ? recorded : price === undefined ? 0 : costOf(price, numbers, at)
    const goesOn =
      last >= 0 &&
      sums[last + FIELD.key] === 0 &&
      sums[last + FIELD.model] === model &&
      quarterOf(sums[last + FIELD.time]) === quarterOf(time) &&
      (sums[last + FIELD.usd] === 0) === (usd === 0)
    if (!goesOn) last += WIDTH
    sums[last + FIELD.time] = time
    sums[last + FIELD.model] = model
    for (let field = FIELD.input; field < FIELD.usd; field++)
      sums[last + field] = (sums[last + field] ?? 0) + (numbers[at + field] ?? 0)
    sums[last + FIELD.usd] = (sums[last + FIELD.usd] ?? 0) + usd
  }
  return { keys: keys.slice(0, count), sums: sums.slice(0, last + WIDTH) }
}

/** Whether one of the sums may have responses on both sides of this time. */
export const isCutBy = ({ sums }: Summary, time: number): boolean => {
  for (let at = FIELD.time; at < sums.length; at += WIDTH) if (quarterOf(sums[at]) === quarterOf(time)) return true
  return false
}
