import { type Worker } from "@muster/contracts"
import { TeamError } from "@muster/contracts/team/errors"
import { Array, Effect } from "effect"
import { Workers } from "../../workers/Workers.ts"
import type { Answer } from "./tool.ts"

/** Results are keyed by `ref`, the id or name as the coordinator wrote it. */
export interface Named {
  readonly ref: string
  readonly worker: Worker
}

/** Every worker named, once each. A name that is unknown fails the whole call, listing all such under `missing`. */
export const findAll = (refs: ReadonlyArray<string>): Answer<ReadonlyArray<Named>> =>
  Effect.gen(function* () {
    const workers = yield* Workers
    const lookups = yield* Effect.forEach(Array.dedupe(refs), (ref) =>
      workers.get(ref).pipe(
        Effect.map((worker) => ({ ref, worker })),
        Effect.either,
      ),
    )
    const [errors, found] = Array.separate(lookups)
    const missing: Array<string> = []
    for (const error of errors) {
      if (error._tag !== "WorkerNotFoundError") return yield* error
      missing.push(error.ref)
    }
    if (missing.length === 0) return found
    const message = errors.map((error) => error.message).join(" ")
    return yield* new TeamError({ message, hint: "list_workers shows the ids and names.", details: { missing } })
  })

export const refsWhere = (named: ReadonlyArray<Named>, test: (worker: Worker) => boolean): Array<string> =>
  named.filter(({ worker }) => test(worker)).map(({ ref }) => ref)

/** An object with an entry for each worker that `value` gives something for. */
export const byRef = <N extends Named, A>(
  named: ReadonlyArray<N>,
  value: (one: N) => A | null | undefined,
): Record<string, A> =>
  Object.fromEntries(
    named.flatMap((one) => {
      const entry = value(one)
      return entry === null || entry === undefined ? [] : [[one.ref, entry]]
    }),
  )
