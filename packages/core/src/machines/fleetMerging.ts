import { Array, Effect, Layer } from "effect"
import { Merging } from "../merging/Merging.ts"
import { Workers } from "../workers/Workers.ts"
import { locate, routed } from "./locate.ts"
import { Machines } from "./Machines.ts"

/** `Merging` for all machines. A worker's work is merged where it is, into that machine's repository. */
export const layerFleetMerging: Layer.Layer<Merging, never, Machines | Merging | Workers> = Layer.effect(
  Merging,
  Effect.map(Effect.all([Merging, Machines, Workers]), ([here, { all }, workers]) => {
    const inTurn =
      (verb: "merge" | "sync"): Merging["Type"]["merge"] =>
      (refs, options) =>
        Effect.gen(function* () {
          const places = yield* Effect.forEach(refs, (ref) => locate(all, ref))
          if (!Array.isNonEmptyArray(places) || places.every(({ far }) => !far)) return yield* here[verb](refs, options)
          const runs = Array.groupWith(places, (a, b) => a.far === b.far)
          // A name that is wrong fails before the first merge.
          if (runs.length > 1) yield* Effect.forEach(refs, workers.get, { concurrency: "unbounded" })
          const results = yield* Effect.forEach(runs, (run) =>
            (run[0].far?.merging ?? here)[verb](
              run.map(({ ref }) => ref),
              options,
            ),
          )
          return results.flat()
        })

    return Merging.of({
      ...routed(here, all, ({ merging }) => merging),
      merge: inTurn("merge"),
      sync: inTurn("sync"),
      changes: (listed) =>
        Effect.gen(function* () {
          const far = (listed.some(({ machine }) => machine) ? yield* all : []).flatMap(({ name, merging }) => {
            // A machine whose workers are all unknown has just failed to answer.
            const theirs = listed.filter(({ machine }) => machine === name)
            return theirs.some(({ state }) => state !== "unknown") ? [merging.changes(theirs)] : []
          })
          const ours = here.changes(listed.filter(({ machine }) => !machine))
          const maps = yield* Effect.all([ours, ...far], { concurrency: "unbounded" })
          return new Map(maps.flatMap((map) => [...map]))
        }),
    })
  }),
)
