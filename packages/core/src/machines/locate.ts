import { InvalidInputError } from "@muster/contracts"
import { Effect, Predicate } from "effect"
import type { Far } from "./Machines.ts"
import { splitRef } from "./routes.ts"

type Machines = Effect.Effect<ReadonlyArray<Far>>

export interface Place {
  /** Undefined for this machine. */
  readonly far: Far | undefined
  readonly ref: string
}

/** Where a ref leads. A worker of this machine may have an `@` in its name, as long as no machine's name follows. */
export const locate = (all: Machines, ref: string): Effect.Effect<Place> => {
  const [name, machine] = splitRef(ref) ?? []
  if (name === undefined) return Effect.succeed({ far: undefined, ref })
  return Effect.map(all, (machines) => {
    const far = machines.find((one) => one.name === machine)
    return { far, ref: far ? name : ref }
  })
}

/** The service, with each call whose first argument is `name@machine` sent to that machine, or else refused. */
export const routed = <Service extends object>(here: Service, all: Machines, there: (far: Far) => object): Service => {
  const route =
    (name: string) =>
    (first: unknown, ...rest: ReadonlyArray<unknown>): unknown => {
      if (!Predicate.isString(first) || !splitRef(first)) return Reflect.get(Object(here), name)(first, ...rest)
      return Effect.flatMap(locate(all, first), ({ far, ref }) => {
        const method = Reflect.get(far ? there(far) : here, name)
        return method?.(ref, ...rest) ?? new InvalidInputError({ message: `${name} works only on this machine.` })
      })
    }
  const methods = Object.entries(here).filter(([, member]) => Predicate.isFunction(member))
  return { ...here, ...Object.fromEntries(methods.map(([name]) => [name, route(name)])) }
}
