import {
  type Advice,
  adviceInWords,
  advise,
  fullName,
  type Worker,
  WorkerStateError,
  WorkerWaitingError,
} from "@muster/contracts"
import { Effect } from "effect"
import { quote } from "shell-quote"
import { hasEnded } from "../registry/states.ts"
import type { Pane } from "../system/TerminalBackend.ts"
import type { Observation } from "./runtimes/WorkerRuntime.ts"
import { toResume } from "./view.ts"

/** The command that a person would type for this worker. Prefer `advise`, which each host can render. */
export const commandFor = (verb: string, worker: Pick<Worker, "name" | "machine">, rest = ""): string => {
  const name = fullName(worker)
  return `\`muster ${verb} ${/^[\w@-]+$/.test(name) ? name : quote([name])}${rest && ` ${rest}`}\``
}

export const refuse = (worker: Worker, message: string, ...advice: ReadonlyArray<Advice>): WorkerStateError =>
  new WorkerStateError({ worker, message, ...(advice.length > 0 && { advice }) })

/** How to answer the dialog that a worker shows. */
export const howToAnswer = (worker: Worker): string => adviceInWords(worker.advice) || "Answer it in its own terminal."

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
