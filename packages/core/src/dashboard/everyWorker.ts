import { type Worker, type WorkerId, WorkerNotFoundError } from "@muster/contracts"
import { Effect } from "effect"
import { type SystemError, Workers } from "../workers/Workers.ts"

/** Acts on each worker, and gives the failures and the results. One that fails doesn't hold up the others. */
export const forEachWorker = <A, E, R>(
  refs: ReadonlyArray<string>,
  act: (ref: string) => Effect.Effect<A, E, R>,
): Effect.Effect<readonly [failures: ReadonlyArray<E>, done: ReadonlyArray<A>], never, R> =>
  // Each agent takes a core for a second or two as it starts or ends.
  Effect.partition(refs, act, { concurrency: 3 })

/** What "all" means for `send` and `retry`. Nobody types into a foreground worker, and a swarm's instances answer their callers. */
export const reachableWorkers: Effect.Effect<ReadonlyArray<Worker>, SystemError, Workers> = Effect.map(
  Effect.flatMap(Workers, (workers) => workers.list()),
  (workers) => workers.filter(({ mode, swarm }) => mode !== "foreground" && swarm === null),
)

/** What "resume all" means. A swarm's instances are left out: it comes back as a whole, through `restoreSwarm`. */
export const workersToResume: Effect.Effect<ReadonlyArray<WorkerId>, SystemError, Workers> = Effect.map(
  Effect.flatMap(Workers, (workers) => workers.list()),
  (workers) => workers.filter(({ state, swarm }) => state === "stopped" && !swarm).map(({ id }) => id),
)

/** Of the workers with a pane that need a person, the one that has waited longest. */
export const longestWaiting: Effect.Effect<string, SystemError | WorkerNotFoundError, Workers> = Effect.gen(
  function* () {
    const [first] = (yield* (yield* Workers).list())
      .filter(({ state, terminalId }) => state === "waiting" && terminalId !== null)
      .sort((a, b) => a.stateSince.localeCompare(b.stateSince))
    const message = "No worker is waiting in a terminal. Name the one to attach to."
    return first?.id ?? (yield* new WorkerNotFoundError({ ref: "", message }))
  },
)
