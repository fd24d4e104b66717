import type { WorkerId } from "@muster/contracts"
import { Array, type Duration, Effect, Exit, Number, Option, Scope } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { elapsedMs } from "../../time.ts"
import { countdown, type Observing } from "../needs.ts"
import type { Observation } from "../runtimes/WorkerRuntime.ts"
import type { SystemError } from "../Workers.ts"
import { observe } from "./reconcile.ts"

/** Pane titles, screens and exits raise no file event, but follow one closely: look often at first, then seldom. */
const FIRST_PAUSE_MS = 30
const LONGEST_PAUSE_MS = 2000
/** A look takes about a millisecond for each pane and less without one, so a large fleet at rest costs 1% of a core. */
const PAUSE_MS_PER_WORKER = { inPane: 100, headless: 30 }
const BACKOFF = 1.4
/** A write that fails raises file events too, and would wake the next attempt at once. */
const UNLOGGED_PAUSE_MS = 500

/** Waits until one of the observed workers may have changed. */
export type Pause = (observations: ReadonlyArray<Observation>) => Effect.Effect<void>

export const makePause = (): Effect.Effect<Pause, never, FileReader | Settings | Scope.Scope> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const { home } = yield* Settings
    const changed = yield* Effect.makeLatch()
    const scope = yield* Effect.scope
    let watching = { paths: "", scope: yield* Scope.fork(scope, scope.strategy) }
    let pauseMs = FIRST_PAUSE_MS
    let wokeAt = yield* elapsedMs
    return (observations) =>
      Effect.gen(function* () {
        const paths = [home, ...observations.flatMap(({ watch }) => watch)]
        if (paths.join("\n") !== watching.paths) {
          yield* Scope.close(watching.scope, Exit.void)
          watching = { paths: paths.join("\n"), scope: yield* Scope.fork(scope, scope.strategy) }
          yield* Scope.extend(
            files.watch(paths, () => changed.unsafeOpen()),
            watching.scope,
          )
          pauseMs = FIRST_PAUSE_MS
        }
        // A look at many busy workers rests as long as it took, so that it never fills a core.
        const lookedMs = (yield* elapsedMs) - wokeAt
        if (observations.length > 1 && lookedMs > 0) yield* Effect.sleep(Math.min(lookedMs, 100))
        if (observations.some(({ unlogged }) => unlogged)) yield* Effect.sleep(UNLOGGED_PAUSE_MS)
        const isStarting = observations.some(({ state }) => state === "starting")
        const woken = yield* Effect.timeoutOption(changed.await, isStarting ? Math.min(pauseMs, 150) : pauseMs)
        yield* changed.close
        const longestMs = Math.max(
          LONGEST_PAUSE_MS,
          Number.sumAll(observations.map(({ pane }) => PAUSE_MS_PER_WORKER[pane ? "inPane" : "headless"])),
        )
        pauseMs = Option.isSome(woken) ? FIRST_PAUSE_MS : Math.min(pauseMs * BACKOFF, longestMs)
        wokeAt = yield* elapsedMs
      })
  })

/** Repeats `look` at each change until `isDone`, and returns the last look: after `timeout`, one that isn't done. */
export const repeatUntil = <A extends Observation | ReadonlyArray<Observation>, E, R>(
  look: Effect.Effect<A, E, R>,
  isDone: (seen: A) => boolean,
  timeout?: Duration.DurationInput,
): Effect.Effect<A, E, R | FileReader | Settings> =>
  Effect.scoped(
    Effect.gen(function* () {
      const timeLeft = yield* countdown(timeout)
      const pause = yield* makePause()
      for (;;) {
        const seen = yield* look
        const left = yield* timeLeft
        if (isDone(seen) || left === 0) return seen
        const changed = pause(Array.ensure<Observation>(seen))
        yield* left === Infinity ? changed : Effect.timeoutOption(changed, left)
      }
    }),
  )

export const observeUntil = (
  id: WorkerId,
  isDone: (seen: Observation) => boolean,
  timeout?: Duration.DurationInput,
): Effect.Effect<Observation, SystemError, Observing> => repeatUntil(observe(id), isDone, timeout)
