import type { SendResult, Worker } from "@muster/contracts"
import { Effect } from "effect"
import { refuse } from "../refusals.ts"
import { type ControlError, type SpawnError, type SystemError, Workers } from "../Workers.ts"

/** What callers do with queues and failed turns. All of it goes through `Workers`, so it reaches every machine. */

const GO_ON = "Your last turn ended before you had finished. Go on from where you stopped."

/** Has a worker go on, ahead of its queue. A second call with the key does nothing. */
export const goOn = (id: string, key: string): Effect.Effect<SendResult, ControlError, Workers> =>
  Effect.flatMap(Workers, ({ send }) => send(id, GO_ON, { now: true, queue: true, key }))

export const isGoingOn = ({ queued }: Worker): boolean => queued.some(({ preview }) => preview === GO_ON)

/** Continues a worker whose last turn failed, was cut off or was limited, resuming it if need be. Undefined for any other. */
export const retryWorker = (ref: string): Effect.Effect<Worker | undefined, SpawnError, Workers> =>
  Effect.gen(function* () {
    const workers = yield* Workers
    const {
      workers: [worker],
      replies,
    } = yield* workers.wait([ref], { timeout: 0 })
    if (worker?.state !== "idle" && worker?.state !== "stopped") return undefined
    if (!worker.limit && !worker.cutOff && replies[worker.id]?.outcome !== "failed") return undefined
    const key = `retry ${worker.lastActivityAt} ${worker.lastError?.slice(-100)}`
    const sent = isGoingOn(worker) ? worker : (yield* goOn(worker.id, key)).worker
    return worker.state === "stopped" ? yield* workers.resume(worker.id) : sent
  })

/** What "all" means for `send` and `retry`. Nobody types into a foreground worker, and a swarm's instances answer their callers. */
export const reachableWorkers: Effect.Effect<ReadonlyArray<Worker>, SystemError, Workers> = Effect.map(
  Effect.flatMap(Workers, (workers) => workers.list()),
  (workers) => workers.filter(({ mode, swarm }) => mode !== "foreground" && swarm === null),
)

/** Takes messages out of a worker's queue. Their texts are kept in its folder. */
export const withdrawMessages = (
  ref: string,
  messageIds: ReadonlyArray<string> | "all",
): Effect.Effect<Worker, ControlError, Workers> =>
  Effect.gen(function* () {
    const { get, withdraw } = yield* Workers
    const worker = yield* get(ref)
    if (withdraw === undefined) return yield* refuse(worker, "This host's Workers can't withdraw a message.")
    // The last goes first, so that none moves up and is sent meanwhile.
    const ids = messageIds === "all" ? worker.queued.map(({ id }) => id).reverse() : messageIds
    return yield* Effect.reduce(ids, worker, (_, id) => withdraw(ref, id))
  })
