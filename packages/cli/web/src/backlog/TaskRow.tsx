import type { Task, TaskState } from "@muster/contracts"
import { Ban, RotateCcw } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { baseName, clockTime, costOf } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { toast } from "../live/toasts.ts"
import { closeOverlay, overlay } from "../shell/overlay.ts"
import { Age } from "../ui/Age.tsx"
import { Button } from "../ui/Button.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Dialog } from "../ui/Dialog.tsx"
import { Link } from "../ui/Link.tsx"
import { Remedies } from "../ui/Remedies.tsx"
import { Sentence } from "../ui/Sentence.tsx"
import { type Look, StateIcon } from "../ui/StateIcon.tsx"

const LOOKS: Readonly<Record<TaskState, Look>> = {
  queued: "ended",
  running: "busy",
  waiting: "waiting",
  limited: "unknown",
  review: "waiting",
  merged: "idle",
  failed: "failed",
  cancelled: "closed",
}

export const isFinished = ({ state }: Task): boolean => state === "merged" || state === "cancelled"

/** What it waits for, or how it ended. */
const remarkOn = ({ state, commit, into, error, detail, resetsAt, waitsFor }: Task): string | null => {
  if (state === "merged")
    return commit === null ? "It changed nothing." : `${commit.slice(0, 8)} on ${into}${detail ? `. ${detail}` : ""}`
  if (state === "limited" && resetsAt !== null) return `A usage limit holds it until ${clockTime(resetsAt)}.`
  return error ?? detail ?? (state === "queued" && waitsFor.length > 0 ? `Waits for ${waitsFor.join(", ")}.` : null)
}

const showTask = (task: Task): void =>
  overlay.set(
    <Dialog title={task.name}>
      <p className="verbatim">{task.prompt}</p>
      <p className="muted verbatim">
        {`For ${task.into} of ${task.project}, ${task.autoMerge ? "without review" : "after review"}.`}
        {task.after.length > 0 && ` After ${task.after.join(", ")}.`}
        {task.check && ` Checked by: ${task.check}`}
      </p>
      {remarkOn(task) && <pre className="code">{remarkOn(task)}</pre>}
      <p>
        <Remedies advice={task.advice} onChosen={closeOverlay} />
      </p>
    </Dialog>,
  )

interface TaskProps {
  readonly task: Task
  readonly onChange: () => void
}

const CancelDialog = ({ task, onChange }: TaskProps): ReactNode => {
  const action = useAction()
  const cancelled = (_: unknown, isShown: boolean): void => {
    onChange()
    if (isShown) closeOverlay()
  }
  return (
    <Dialog
      title={`Cancel the task ${task.name}?`}
      action={action}
      onSubmit={() => action.run(api.tasks.cancel({ path: { id: task.id } }), cancelled)}
      submit={{ label: "Give it up", tone: "danger" }}
    >
      <p>{task.worker && "Its worker is closed, and its work is kept. "}Tasks that come after it stay queued.</p>
    </Dialog>
  )
}

interface TaskRowProps extends TaskProps {
  /** Its worker is in the fleet. In a shared backlog it may be another machine's. */
  readonly hasWorker: boolean
  readonly showsProject: boolean
}

export const TaskRow = ({ task, hasWorker, showsProject, onChange }: TaskRowProps): ReactNode => {
  const { id, name, state, workerId, machine, silent, attempts } = task
  const cost = costOf(task)
  const { pending, run } = useAction(toast)
  const to = hasWorker && workerId !== null && !isFinished(task) ? workerId : undefined
  return (
    <li className="row task-row" data-look={LOOKS[state]}>
      <div className="who">
        <span aria-hidden>
          <StateIcon look={LOOKS[state]} />
        </span>
        <button type="button" className="row-link clip" title={name} onClick={() => showTask(task)}>
          {name}
        </button>
        <Agent name={task.agent} />
      </div>
      <div className="words">
        <span className="clip">
          <Sentence text={(remarkOn(task) ?? task.prompt).slice(0, 400)} />
        </span>
        {silent && <span className="chip alarm">silent</span>}
        {attempts > 1 && <span className="chip">attempt {attempts}</span>}
        {cost && <span className="chip">{cost}</span>}
        {machine && <span className="chip">{machine}</span>}
        {showsProject && <span className="chip">{baseName(task.project)}</span>}
      </div>
      <div className="task-actions">
        {to && (
          <Link to={paths.worker(to, state === "review" ? "review" : undefined)} className="button plain">
            {state === "review" ? "Review" : "Open"}
          </Link>
        )}
        {(silent || state === "failed" || state === "cancelled") && (
          <Button
            label="Retry"
            icon={RotateCcw}
            iconOnly
            tone="quiet"
            pending={pending}
            onClick={() => run(api.tasks.retry({ path: { id }, payload: {} }), onChange)}
          />
        )}
        {!isFinished(task) && (
          <Button
            label="Cancel task"
            icon={Ban}
            iconOnly
            tone="quiet"
            onClick={() => overlay.set(<CancelDialog task={task} onChange={onChange} />)}
          />
        )}
      </div>
      <div className="since">
        <Age since={task.stateSince} />
      </div>
    </li>
  )
}
