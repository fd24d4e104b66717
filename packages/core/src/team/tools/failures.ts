import { type Worker, WorkerStateError, WorkerWaitingError } from "@muster/contracts"
import { TeamError } from "@muster/contracts/team/errors"
import { waitingForView } from "./views.ts"

export interface TaggedFailure {
  readonly _tag: string
  readonly message: string
}

/** How a tool, or one worker's part of it, reports a failure. */
export interface FailureView {
  readonly error: string
  readonly hint: string
}

const HINTS: Readonly<Record<string, string>> = {
  WorkerNotFoundError: "list_workers shows the ids and names.",
  TaskNotFoundError: "list_tasks shows the names.",
  TaskStateError: "list_tasks shows each task's state.",
  NameTakenError: "Choose another name, or leave it out.",
  TooManyWorkersError: "Close finished workers with close_workers, or ask the user to raise max_workers.",
  InvalidInputError: "Correct the arguments and call again.",
  LaunchError: "Check project_path, and that the agent is installed: `muster doctor` tells.",
  WorktreeError: "Check the repository's path, and any branch or base. With use_worktree false, a worker needs no git.",
  DeliveryError: "Look at the worker's screen (sessions://ID/screen) before you send again.",
  SettingsError: "Ask the user to correct muster's configuration.",
}

const hintFor = ({ state, waitingFor }: Worker): string => {
  if (state === "stopped" || state === "closed") return "resume_worker restarts it in the same conversation."
  if (state === "busy") return "Wait for it with wait_idle_workers, or end its turn with interrupt_worker."
  if (waitingFor === null) return "examine_worker shows its state."
  const tools = waitingFor.answers.map((answer) => `${answer}_worker`).join(" or ")
  return tools === "" ? "Ask the user to answer it with `muster attach`." : `Ask the user, or answer with ${tools}.`
}

/** The error's own message names the command line's next step; the hint gives a coordinator's. */
export const failureView = (failure: TaggedFailure): FailureView => {
  const error = failure.message
  if (failure instanceof TeamError) return { error, hint: failure.hint, ...failure.details }
  if (failure instanceof WorkerWaitingError || failure instanceof WorkerStateError) {
    const { worker } = failure
    const facts = { state: worker.state, waiting_for: waitingForView(worker.waitingFor) }
    return { error, hint: hintFor(worker), ...facts }
  }
  return { error, hint: HINTS[failure._tag] ?? "`muster doctor` checks this machine's set-up." }
}
