import { Order } from "effect"
import { type Charges, FIELD, WIDTH } from "../index/metering.ts"
import type { IndexedFile } from "../index/ledger.ts"

export interface Account {
  readonly file: IndexedFile
  readonly charges: Charges
}

/** The original comes before its copies: a session before a subagent, and an earlier file before a later one. */
const byOriginality = ({ file: a }: Account, { file: b }: Account): number =>
  Number(a.parent !== null) - Number(b.parent !== null) || a.began - b.began || Order.string(a.session, b.session)

/**
 * A function that gives the place at which a key was first seen, and notes `place` if that is now. A `Map` of this many
 * doubles takes longer than all the rest of a count; the keys are hashes already, so open addressing is enough.
 */
const makeFirstPlace = (capacity: number): ((key: number, place: number) => number) => {
  const mask = 2 ** Math.ceil(Math.log2(2 * capacity + 2)) - 1
  // Small slots keep the table within the processor's cache. 0 is empty.
  const slots = new Uint32Array(mask + 1)
  const keys = new Float64Array(capacity + 1)
  const places = new Float64Array(capacity + 1)
  let count = 0
  return (key, place) => {
    let slot = key & mask
    for (let known = slots[slot]; known; known = slots[(slot = (slot + 1) & mask)]) {
      if (keys[known] === key) return places[known] ?? place
    }
    keys[(slots[slot] = ++count)] = key
    return (places[count] = place)
  }
}

/** The positions of the lists that have a key which is also in another, or twice in them. */
export const withCopies = (lists: ReadonlyArray<Float64Array>): ReadonlySet<number> => {
  const firstPlace = makeFirstPlace(lists.reduce((sum, { length }) => sum + length, 0))
  const found = new Set<number>()
  lists.forEach((keys, position) => {
    for (let at = 0; at < keys.length; at++) {
      const here = at * lists.length + position
      const place = firstPlace(keys[at] ?? 0, here)
      if (place !== here) found.add(position).add(place % lists.length)
    }
  })
  return found
}

/** Keeps each response in the first account that has it, with the counts of its copy that has the most output. Gives those that have running costs. */
const dropCopies = (accounts: ReadonlyArray<Account>): ReadonlyArray<Account> => {
  const firstPlace = makeFirstPlace(accounts.reduce((sum, { charges }) => sum + charges.numbers.length / WIDTH, 0))
  const withCosts = new Set<Account>()
  accounts.forEach((account, position) => {
    const { numbers } = account.charges
    for (let at = 0; at < numbers.length; at += WIDTH) {
      const key = numbers[at + FIELD.key] ?? 0
      if (key < 0) withCosts.add(account)
      const here = at * accounts.length + position
      const place = key > 0 ? firstPlace(key, here) : here
      if (place === here) continue
      const original = accounts[place % accounts.length]?.charges.numbers
      const start = Math.floor(place / accounts.length)
      if ((numbers[at + FIELD.output] ?? 0) > (original?.[start + FIELD.output] ?? 0)) {
        original?.set(numbers.subarray(at + FIELD.input, at + WIDTH), start + FIELD.input)
      }
      numbers.fill(0, at + FIELD.input, at + FIELD.usd)
      numbers[at + FIELD.usd] = NaN
    }
  })
  return [...withCosts]
}

/** Turns each running cost into what was added since the one before. A fork's first goes on from its parent's last. */
const toIncrements = (accounts: ReadonlyArray<Account>): void => {
  const history = new Map<number, Array<{ readonly time: number; readonly usd: number }>>()
  for (const { file, charges } of accounts) {
    const { numbers } = charges
    const latest = new Map<number, number>()
    for (let at = 0; at < numbers.length; at += WIDTH) {
      const key = numbers[at + FIELD.key] ?? 0
      if (key >= 0) continue
      const [time = 0, usd = 0] = [numbers[at + FIELD.time], numbers[at + FIELD.usd]]
      const earlier = history.get(key) ?? []
      const before = latest.get(key) ?? earlier.findLast((it) => it.time <= file.began && it.usd <= usd)?.usd ?? 0
      numbers[at + FIELD.usd] = Math.max(0, usd - before)
      latest.set(key, usd)
      earlier.push({ time, usd })
      history.set(key, earlier)
    }
  }
}

/** Rewrites the accounts' numbers in place so that they can be added up, with nothing counted twice. */
export const settle = (accounts: ReadonlyArray<Account>): ReadonlyArray<Account> => {
  const ordered = accounts.toSorted(byOriginality)
  toIncrements(dropCopies(ordered))
  return ordered
}
