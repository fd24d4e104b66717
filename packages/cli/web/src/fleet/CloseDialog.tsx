import type { CloseResult, Worker } from "@muster/contracts"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { offer, toast } from "../live/toasts.ts"
import { closeOverlay, overlay } from "../shell/overlay.ts"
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

export const showClose = (worker: Worker): void => overlay.set(<CloseDialog worker={worker} />)
