import { fullName, type Worker, WorkerStateError, WorkerWaitingError } from "@muster/contracts"
import { Effect } from "effect"
import { quote } from "shell-quote"
import { hasEnded } from "../registry/states.ts"
import type { Pane } from "../system/TerminalBackend.ts"
import type { Observation } from "./runtimes/WorkerRuntime.ts"

/** The command that a person would type for this worker. */
export const commandFor = (verb: string, worker: Pick<Worker, "name" | "machine">, rest = ""): string => {
  const name = fullName(worker)
  return `\`muster ${verb} ${/^[\w@-]+$/.test(name) ? name : quote([name])}${rest && ` ${rest}`}\``
}

export const refuse = (worker: Worker, message: string): WorkerStateError => new WorkerStateError({ worker, message })

/** How to answer the dialog that a worker shows. */
export const howToAnswer = (worker: Worker): string => {
  const commands = (worker.waitingFor?.answers ?? []).map((verb) =>
    commandFor(verb, worker, verb === "answer" ? "OPTION" : ""),
  )
  if (worker.mode === "foreground") return "Answer it in its own terminal."
  if (worker.mode === "headless") return `Run ${commands.join(" or ")}.`
  return `Run ${[...commands, commandFor("attach", worker)].join(" or ")}.`
}

export const needsPerson = (worker: Worker): WorkerWaitingError =>
  new WorkerWaitingError({
    worker,
    message: `${worker.name} needs a person, so nothing was typed.\n${worker.waitingFor?.summary ?? ""}\n${howToAnswer(worker)}`,
  })

export const checkRuns = (worker: Worker): Effect.Effect<void, WorkerStateError> =>
  hasEnded(worker)
    ? refuse(worker, `${worker.name} is ${worker.state}. Run ${commandFor("resume", worker)} to start it again.`)
    : Effect.void

export const checkControllable = (worker: Worker): Effect.Effect<void, WorkerStateError> =>
  worker.mode === "foreground"
    ? refuse(worker, `${worker.name} runs in someone's own terminal, where muster never types. Use that terminal.`)
    : checkRuns(worker)

export const paneOf = ({ worker, pane }: Observation): Effect.Effect<Pane, WorkerStateError> =>
  Effect.andThen(checkControllable(worker), () =>
    pane
      ? Effect.succeed(pane)
      : refuse(worker, `${worker.name} has no terminal. ${commandFor("show", worker)} prints its conversation.`),
  )
