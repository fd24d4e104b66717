import { Effect } from "effect"
import type { Far } from "./Machines.ts"
import { splitRef } from "./routes.ts"

export interface Place {
  /** Undefined for this machine. */
  readonly far: Far | undefined
  readonly ref: string
}

/** Where a ref leads. A worker of this machine may have an `@` in its name, as long as no machine's name follows. */
export const locate = (all: Effect.Effect<ReadonlyArray<Far>>, ref: string): Effect.Effect<Place> => {
  const [name, machine] = splitRef(ref) ?? []
  if (name === undefined) return Effect.succeed({ far: undefined, ref })
  return Effect.map(all, (machines) => {
    const far = machines.find((one) => one.name === machine)
    return { far, ref: far ? name : ref }
  })
}
