import {
  type LogEvent,
  type MergeResult,
  type Notice,
  type Worker,
  WorkerId,
  WorkerNotFoundError,
  WorkerStateError,
  WorkerWaitingError,
} from "@muster/contracts"

/** A machine speaks of its workers as its own. These say whose they are, whatever it claims. */

/** Names are printed as they are, which this machine's own are fit for. */
const plain = (name: string): string => name.replace(/\p{Cc}/gu, " ").slice(0, 200)

export const farId = (machine: string, id: string): WorkerId => WorkerId.make(`${plain(id)}@${machine}`)

export const farWorker = (machine: string, worker: Worker): Worker => ({
  ...worker,
  id: farId(machine, worker.id),
  name: plain(worker.name),
  agent: plain(worker.agent),
  ...farAdvice(machine, worker),
  machine,
})

/** Followed here without its machine, advice could hit another worker of that name. */
const farAdvice = (machine: string, { advice }: Pick<Notice, "advice">): Pick<Notice, "advice"> =>
  advice ? { advice: advice.map((one) => ({ ...one, machine })) } : {}

export const farMerge = (machine: string, result: MergeResult): MergeResult => ({
  ...result,
  worker: `${plain(result.worker)}@${machine}`,
  ...farAdvice(machine, result),
})

export const farEvent = (machine: string, event: LogEvent): LogEvent => ({
  ...event,
  worker_id: event.worker_id && farId(machine, event.worker_id),
  machine,
})

/** Changes an error that has just been decoded, and so is nobody else's yet. */
export const farError = <E extends Notice>(machine: string, error: E): E =>
  Object.assign(
    error,
    { message: `On ${machine}: ${error.message}`, ...farAdvice(machine, error) },
    error instanceof WorkerNotFoundError && { ref: `${error.ref}@${machine}` },
    (error instanceof WorkerStateError || error instanceof WorkerWaitingError) && {
      worker: farWorker(machine, error.worker),
    },
  )
