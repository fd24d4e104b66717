import type { Refusal, Task } from "@muster/contracts"
import { Ban, GitMerge, Pencil, RotateCcw, Undo2 } from "lucide-react"
import type { ReactNode } from "react"
import { inWrittenOrder } from "../conversation/Code.tsx"
import { paths } from "../lib/router.ts"
import type { Remedy } from "../live/toasts.ts"
import { overlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Link } from "../ui/Link.tsx"
import { AllowDialog, CancelDialog, EditDialog, MergeAnywayDialog, RetryDialog, RevertDialog } from "./dialogs.tsx"
import { isFinished } from "./looks.ts"

/** For advice that has something to fill in. */
export const remediesFor = (task: Task): ReadonlyArray<Remedy> => [
  { label: "Tell its agent", option: "message", run: () => overlay.set(<RetryDialog task={task} />) },
  { label: "Change its order", option: "after", run: () => overlay.set(<EditDialog task={task} />) },
]

export const Refused = ({ task, refusal }: { readonly task: Task; readonly refusal: Refusal }): ReactNode => (
  <li>
    <span>
      {refusal.kind === "host" ? "The host" : "A write to"} <code>{inWrittenOrder(refusal.what)}</code>
    </span>
    {refusal.advice && (
      <Button label="Allow" onClick={() => overlay.set(<AllowDialog task={task} refusal={refusal} />)} />
    )}
  </li>
)

interface TaskControlsProps {
  readonly task: Task
  /** Its worker is open, and in the fleet. In a shared backlog it may be another machine's. */
  readonly hasWorker: boolean
  /** That worker shows a request, which only an answer ends. */
  readonly isAsking: boolean
}

/** What its state allows. The one that moves it on comes last, under the thumb. */
export const TaskControls = ({ task, hasWorker, isAsking }: TaskControlsProps): ReactNode => {
  const { state, silent, held, autoMerge, workerId, advice } = task
  const isAtWork = state === "running" || state === "limited"
  const canMerge = state === "review" && hasWorker && advice?.some(({ action }) => action === "merge")
  const isOverride = held.length > 0 || autoMerge
  const canRetry = !isAsking && (silent || !(isAtWork || state === "queued" || state === "merged"))
  const opens = (dialog: ReactNode) => (): void => overlay.set(dialog)
  if (state === "merged" && (task.commit === null || task.pr)) return null
  return (
    <footer className="action-bar">
      {!isFinished(task) && (
        <Button label="Cancel task" icon={Ban} iconOnly="narrow" onClick={opens(<CancelDialog task={task} />)} />
      )}
      {!isAtWork && state !== "merged" && (
        <Button label="Edit" icon={Pencil} iconOnly="narrow" onClick={opens(<EditDialog task={task} />)} />
      )}
      {canMerge && isOverride && (
        <Button label="Merge anyway" icon={GitMerge} onClick={opens(<MergeAnywayDialog task={task} />)} />
      )}
      {canRetry && (
        <Button
          label={state === "review" || state === "waiting" ? "Tell it" : "Retry"}
          icon={RotateCcw}
          tone={canMerge && !isOverride ? "plain" : "primary"}
          onClick={opens(<RetryDialog task={task} />)}
        />
      )}
      {canMerge && !isOverride && workerId && (
        <Link to={paths.worker(workerId, "review")} className="button primary">
          Review
        </Link>
      )}
      {state === "merged" && <Button label="Revert" icon={Undo2} onClick={opens(<RevertDialog task={task} />)} />}
    </footer>
  )
}
