import { InvalidInputError, NameTakenError, type WorkerRecord } from "@muster/contracts"
import { Effect, Random } from "effect"
import { isOpen } from "../registry/states.ts"

const MAX_NAME_LENGTH = 64

/** Short, easy to type, and unlike each other. */
const NAMES = (
  "alder aspen beech birch cedar clover dune elm fern fjord flint gorse hazel heron holly iris jade juniper kelp larch " +
  "lotus maple mesa moss nettle oak olive onyx pine plum quartz reed ridge rowan sage slate spruce teak thyme tulip " +
  "umber vale willow wren yew zinc"
).split(" ")

export const randomHex: Effect.Effect<string> = Effect.map(Random.nextIntBetween(0, 2 ** 32), (value) =>
  value.toString(16).padStart(8, "0"),
)

/** A name that isn't among `taken`. */
export const pickName = (taken: Iterable<string>): Effect.Effect<string> =>
  Effect.gen(function* () {
    const used = new Set([...taken].map((name) => name.toLowerCase()))
    const shuffled = [...(yield* Random.shuffle(NAMES))]
    for (let round = 1; ; round++) {
      const free = shuffled.map((name) => (round === 1 ? name : `${name}-${round}`)).find((name) => !used.has(name))
      if (free !== undefined) return free
    }
  })

export const checkName = (name: string): Effect.Effect<void, InvalidInputError> =>
  name.length <= MAX_NAME_LENGTH && name === name.trim() && /^[^-\p{C}]\P{Cc}*$/u.test(name)
    ? Effect.void
    : new InvalidInputError({
        message: `A name is one line of 1 to ${MAX_NAME_LENGTH} characters, with no dash at its start and no space at either end.`,
      })

/** The wanted name if no open worker has it, or a new one. */
export const claimName = (
  wanted: string | undefined,
  others: ReadonlyArray<WorkerRecord>,
): Effect.Effect<string, NameTakenError> => {
  if (wanted === undefined) return pickName(others.map(({ name }) => name))
  const holder = others.find((record) => isOpen(record) && record.name.toLowerCase() === wanted.toLowerCase())
  return holder === undefined
    ? Effect.succeed(wanted)
    : new NameTakenError({
        message: `A worker named "${holder.name}" exists already (${holder.session_id}). Choose another name, or close it first.`,
      })
}

/** How the key of a task's worker begins. The task's id follows, up to the next colon. */
export const TASK_KEY = "task:"
