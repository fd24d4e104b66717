import { type Worker, type WorkerId, WorkerNotFoundError } from "@muster/contracts"
import { Effect } from "effect"
import { hasEnded } from "../registry/states.ts"
import { type SystemError, Workers } from "../workers/Workers.ts"

/** Acts on each worker, and gives the failures and the results. One that fails doesn't hold up the others. */
export const forEachWorker = <A, E, R>(
  refs: ReadonlyArray<string>,
  act: (ref: string) => Effect.Effect<A, E, R>,
): Effect.Effect<readonly [failures: ReadonlyArray<E>, done: ReadonlyArray<A>], never, R> =>
  // Each agent takes a core for a second or two as it starts or ends.
  Effect.partition(refs, act, { concurrency: 3 })

/** Nobody types into a foreground worker. A swarm's instances answer their callers, and come back as a whole. */
const ALL = {
  send: (worker: Worker) => worker.mode !== "foreground" && !hasEnded(worker),
  queue: ({ mode }: Worker) => mode !== "foreground",
  retry: ({ mode, lastError }: Worker) => mode !== "foreground" && Boolean(lastError),
  resume: ({ state }: Worker) => state === "stopped",
}

/** The workers that "all" means for an action. `queue` is a `send` that a stopped worker gets too. */
export const allWorkersFor = (action: keyof typeof ALL): Effect.Effect<ReadonlyArray<WorkerId>, SystemError, Workers> =>
  Effect.map(
    Effect.flatMap(Workers, (workers) => workers.list()),
    (workers) => workers.filter((worker) => worker.swarm === null && ALL[action](worker)).map(({ id }) => id),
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
