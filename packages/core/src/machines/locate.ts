import { Effect, Option } from "effect"
import { execInWorker as execHere, workerDirectory as directoryHere } from "../workers/directory.ts"
import { type Far, Machines } from "./Machines.ts"
import { splitRef } from "./routes.ts"

/** `Machines.all`, for a layer to keep. A host whose layers have no `Machines` has no other machines. */
export const keepMachines: Effect.Effect<Effect.Effect<ReadonlyArray<Far>>> = Effect.map(
  Effect.serviceOption(Machines),
  Option.match({ onNone: () => Effect.succeed([]), onSome: ({ all }) => all }),
)

export const farMachines: Effect.Effect<ReadonlyArray<Far>> = Effect.flatten(keepMachines)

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

/** The directory that a worker works in, on its own machine. It fails if that is gone. */
export const workerDirectory = Effect.fnUntraced(function* (named: string) {
  const { far, ref } = yield* locate(farMachines, named)
  return far ? yield* far.workers.directory(ref) : yield* directoryHere(ref)
})

/** Runs a program there, on the caller's terminal and with the worker's `MUSTER_PORT`. Gives its exit code. */
export const execInWorker = Effect.fnUntraced(function* (named: string, argv: ReadonlyArray<string>) {
  const { far, ref } = yield* locate(farMachines, named)
  return far ? yield* far.workers.exec(ref, argv) : yield* execHere(ref, argv)
})
