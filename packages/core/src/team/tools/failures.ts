import { WorkerStateError, WorkerWaitingError } from "@muster/contracts"
import { TeamError } from "@muster/contracts/team/errors"
import { withHint } from "./advice.ts"
import type { TaggedFailure } from "./tool.ts"
import { waitingForView } from "./views.ts"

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
  ForgeError: "Tell the user, unless the forge is only away for now.",
  DeliveryError: "Look at the worker's screen (sessions://ID/screen) before you send again.",
  SettingsError: "Ask the user to correct muster's configuration.",
}

/** A failure for a coordinator: its advice as the tools to call, or else a hint for its kind. */
export const failureView = (failure: TaggedFailure): FailureView => {
  const error = failure.message
  if (failure instanceof TeamError) return { error, hint: failure.hint, ...failure.details }
  const { hint } = withHint({ advice: failure.advice })
  if (failure instanceof WorkerWaitingError || failure instanceof WorkerStateError) {
    const { state, waitingFor } = failure.worker
    const facts = { state, waiting_for: waitingForView(waitingFor) }
    return { error, hint: hint ?? "examine_worker shows its state.", ...facts }
  }
  return { error, hint: hint ?? HINTS[failure._tag] ?? "`muster doctor` checks this machine's set-up." }
}
