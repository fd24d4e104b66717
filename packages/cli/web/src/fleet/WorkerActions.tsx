import type { Worker } from "@muster/contracts"
import { Pause, Play, Power, RotateCcw } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { offer, toast } from "../live/toasts.ts"
import { Button, type ButtonProps } from "../ui/Button.tsx"
import { showClose } from "./CloseDialog.tsx"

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
