import type { SendResult, Worker } from "@muster/contracts"
import { Effect } from "effect"
import { type ControlError, type SpawnError, Workers } from "../Workers.ts"

/** Going on after a turn that didn't finish. */

const GO_ON = "Your last turn ended before you had finished. Go on from where you stopped."

/** Has a worker go on, ahead of its queue. A second call with the key does nothing. */
export const goOn = (id: string, key: string): Effect.Effect<SendResult, ControlError, Workers> =>
  Effect.flatMap(Workers, ({ send }) => send(id, GO_ON, { now: true, queue: true, key }))

export const isGoingOn = ({ queued }: Worker): boolean => queued.some(({ preview }) => preview === GO_ON)

export const retry = (ref: string): Effect.Effect<Worker | null, SpawnError, Workers> =>
  Effect.gen(function* () {
    const workers = yield* Workers
    const {
      workers: [worker],
      replies,
    } = yield* workers.wait([ref], { timeout: 0 })
    if (worker?.state !== "idle" && worker?.state !== "stopped") return null
    if (!worker.limit && !worker.cutOff && replies[worker.id]?.outcome !== "failed") return null
    const key = `retry ${worker.lastActivityAt} ${worker.lastError?.slice(-100)}`
    const sent = isGoingOn(worker) ? worker : (yield* goOn(worker.id, key)).worker
    return worker.state === "stopped" ? yield* workers.resume(worker.id) : sent
  })
