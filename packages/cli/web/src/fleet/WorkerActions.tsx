import type { CloseResult, Worker } from "@muster/contracts"
import { Pause, Play, Power, RotateCcw } from "lucide-react"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { offer, toast } from "../live/toasts.ts"
import { closeOverlay, overlay } from "../shell/overlay.ts"
import { Button, type ButtonProps } from "../ui/Button.tsx"
import { Dialog } from "../ui/Dialog.tsx"
import { Check } from "../ui/fields.tsx"

/** `worker` is as it was when the person chose to close it: a turn that began since is not cut short unseen. */
const CloseDialog = ({ worker }: { readonly worker: Worker }): ReactNode => {
  const [discard, setDiscard] = useState(false)
  const action = useAction()
  const force = worker.state === "busy" || worker.state === "waiting" || worker.queued.length > 0

  const closed = ({ worker: now, worktree, warnings }: CloseResult, isShown: boolean): void => {
    warnings.forEach(toast)
    if (worktree?.removed === false) {
      const kept = `Kept \`${worktree.path}\`: ${worktree.keptBecause.join("; ")}.`
      if (discard) toast(kept)
      else offer(kept, { label: "Discard it…", run: () => showClose(now) })
    }
    if (isShown) closeOverlay()
  }
  const close = (anyway: boolean): void =>
    action.run(api.workers.close({ path: { id: worker.id }, payload: { force: anyway, discard } }), closed)
  return (
    <Dialog
      title={`Close ${worker.name}?`}
      action={action}
      remedies={[{ option: "force", label: "Close it anyway", run: () => close(true) }]}
      onSubmit={() => close(force)}
      submit={{ label: "Close worker", tone: "danger" }}
    >
      <p>
        {force && <strong>It hasn't finished its work. </strong>}
        Its processes end. The conversation is kept, and can be resumed.
        {worker.worktree && " Its worktree is removed, unless that would lose work."}
      </p>
      {worker.worktree && <Check label="Discard uncommitted work too" checked={discard} onChange={setDiscard} />}
    </Dialog>
  )
}

const showClose = (worker: Worker): void => overlay.set(<CloseDialog worker={worker} />)

/** How an action's button looks in a row, and in a view's bar. */
export const actionLook = (inRow: boolean | undefined): Pick<ButtonProps, "tone" | "iconOnly"> =>
  inRow ? { tone: "quiet", iconOnly: true } : { iconOnly: "narrow" }

/** What the worker's state allows. A foreground worker belongs to the terminal that it runs in. */
export const WorkerActions = ({ worker, inRow }: { readonly worker: Worker; readonly inRow?: boolean }): ReactNode => {
  const { pending, run } = useAction((error) =>
    offer(error, { option: "discard", label: "Close it…", run: () => showClose(worker) }),
  )
  const { state, mode, id } = worker
  const look = actionLook(inRow)
  if (mode === "foreground") return null
  const hasFailed = state === "idle" ? worker.lastError !== null : state === "stopped" && worker.cutOff
  const retried = ({ workers }: { readonly workers: ReadonlyArray<Worker> }): void => {
    if (workers.length === 0) toast("Its last turn did not fail, so there is nothing to go on with.")
  }
  return (
    <>
      {state === "busy" && (
        <Button
          label="Interrupt"
          icon={Pause}
          pending={pending}
          onClick={() => run(api.workers.interrupt({ path: { id } }))}
          {...look}
        />
      )}
      {(hasFailed || (state === "idle" && worker.limit)) && !(inRow && state === "stopped") && (
        <Button
          label="Retry"
          icon={RotateCcw}
          pending={pending}
          onClick={() => run(api.workers.retry({ path: { id } }), retried)}
          {...look}
        />
      )}
      {(state === "stopped" || state === "closed") && (
        <Button
          label="Resume"
          icon={Play}
          pending={pending}
          onClick={() => run(api.workers.resume({ path: { id } }))}
          {...look}
        />
      )}
      {state !== "closed" && <Button label="Close" icon={Power} onClick={() => showClose(worker)} {...look} />}
    </>
  )
}
