import { type Advice, advise, type Worker, WorkerStateError, WorkerWaitingError } from "@muster/contracts"
import { Effect } from "effect"
import { hasEnded } from "../registry/states.ts"
import type { Pane } from "../system/TerminalBackend.ts"
import type { Observation } from "./runtimes/WorkerRuntime.ts"
import { toResume } from "./view.ts"

export const refuse = (worker: Worker, message: string, ...advice: ReadonlyArray<Advice>): WorkerStateError =>
  new WorkerStateError({ worker, message, ...(advice.length > 0 && { advice }) })

export const needsPerson = (worker: Worker): WorkerWaitingError =>
  new WorkerWaitingError({
    worker,
    message: `${worker.name} needs a person, so nothing was typed.\n${worker.waitingFor?.summary ?? ""}`,
    advice: worker.advice,
  })

export const checkRuns = (worker: Worker): Effect.Effect<void, WorkerStateError> =>
  hasEnded(worker) ? refuse(worker, `${worker.name} is ${worker.state}.`, toResume(worker)) : Effect.void

export const checkControllable = (worker: Worker): Effect.Effect<void, WorkerStateError> =>
  worker.mode === "foreground"
    ? refuse(worker, `${worker.name} runs in someone's own terminal, where muster never types. Use that terminal.`)
    : checkRuns(worker)

export const paneOf = ({ worker, pane }: Observation): Effect.Effect<Pane, WorkerStateError> =>
  Effect.andThen(checkControllable(worker), () =>
    pane
      ? Effect.succeed(pane)
      : refuse(worker, `${worker.name} has no terminal.`, advise("show", worker, { to: "read its conversation" })),
  )
