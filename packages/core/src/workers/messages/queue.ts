import type { SendResult, Worker, WorkerRecord } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { unloggedTurns } from "../store/trace.ts"
import { type ControlError, type SpawnError, Workers } from "../Workers.ts"
import { resetOf } from "./step.ts"

/** Going on after a turn that didn't finish. */

const GO_ON = "Your last turn ended before you had finished. Go on from where you stopped."

/** Has a worker go on, ahead of its queue. A second call with the key does nothing. */
const goOn = (id: string, key: string): Effect.Effect<SendResult, ControlError, Workers> =>
  Effect.flatMap(Workers, ({ send }) => send(id, GO_ON, { now: true, queue: true, key }))

export const isGoingOn = ({ queued }: Worker): boolean => queued.some(({ preview }) => preview === GO_ON)

/** Claude Code 2.1 goes on by itself about 100 s after the reset. It gets this long to. */
const ARMED_MS = 5 * 60_000

export const limitKey = ({ at }: { readonly at: string }): string => `limit ${at}`

/** Has an idle worker go on once its limit has reset: once, whoever asks. False if it isn't time yet. */
export const continueAfterLimit = Effect.fnUntraced(function* (record: WorkerRecord, worker: Worker) {
  const { limit } = record
  const lateMs = limit ? (yield* Clock.currentTimeMillis) - resetOf(limit) : -1
  if (!limit || lateMs < 0) return false
  // It may have gone on since the record was read.
  const { isArmed, open, ended } = yield* unloggedTurns(record)
  if (lateMs < ARMED_MS && (isArmed || open !== undefined || ended.length > 0)) return false
  if (!isGoingOn(worker)) yield* goOn(worker.id, limitKey(limit))
  return true
})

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
