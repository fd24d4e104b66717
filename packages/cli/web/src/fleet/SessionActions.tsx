import type { Adoptable, Session, SessionActivity, Worker } from "@muster/contracts"
import { EyeOff, Play, UserPlus } from "lucide-react"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useStore } from "../lib/store.ts"
import { fleet } from "../live/state.ts"
import { offer, toast } from "../live/toasts.ts"
import { started, whenItComes } from "../shell/follow.ts"
import { overlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Dialog } from "../ui/Dialog.tsx"
import { FolderField } from "./choices.tsx"
import { actionLook } from "./WorkerActions.tsx"

export const Adopt = ({ pane, inRow }: { readonly pane: Adoptable; readonly inRow?: boolean }): ReactNode => {
  const { pending, run } = useAction(toast)
  const adopt = (): void => run(api.workers.adopt({ payload: { terminalId: pane.terminalId } }), whenItComes())
  if (pane.obstacle !== null) return null
  return <Button label="Adopt" icon={UserPlus} pending={pending} onClick={adopt} {...actionLook(inRow)} />
}

/** A session as a new worker, in a folder of the person's choice. */
const ResumeDialog = ({ session }: { readonly session: Session }): ReactNode => {
  const [dir, setDir] = useState(session.project ?? undefined)
  const action = useAction()
  const resume = (): void => action.run(api.workers.spawn({ payload: { resume: session.id, dir } }), started)
  return (
    <Dialog title="Resume as a new worker" action={action} onSubmit={resume} submit={{ label: "Resume" }}>
      <FolderField label="Folder" required data-autofocus defaultValue={dir} onChange={setDir} />
    </Dialog>
  )
}

interface ResumeProps {
  readonly session: Session & Partial<Pick<SessionActivity, "workerId">>
  readonly inRow?: boolean
}

/** Brings back the closed worker whose session it is or was, with its name and worktree, or else makes a new one. */
export const Resume = ({ session, inRow }: ResumeProps): ReactNode => {
  const hadIt = ({ id, sessionId, state }: Worker): boolean =>
    sessionId === session.id || (id === session.workerId && state === "closed")
  const former = useStore(fleet)
    ?.workers.filter((worker) => hadIt(worker) && worker.mode !== "foreground" && !worker.machine)
    .toSorted((a, b) => a.stateSince.localeCompare(b.stateSince))
    .at(-1)
  const choose = (): void => overlay.set(<ResumeDialog session={session} />)
  const { pending, run } = useAction((error) =>
    offer(
      error,
      former
        ? { label: "Resume as a new worker", run: choose }
        : { option: "dir", label: "Choose another folder", run: choose },
    ),
  )
  const resume = (): void => {
    const show = whenItComes()
    if (former === undefined) return run(api.workers.spawn({ payload: { resume: session.id } }), show)
    run(api.workers.resume({ path: { id: former.id } }), (resumed) => {
      show(resumed)
      if (former.sessionId !== session.id)
        toast(`${former.name} goes on in its latest session, which began after that one.`)
    })
  }
  if (session.state !== null || session.subagent) return null
  const label = former ? `Resume ${former.name}` : "Resume as a worker"
  return <Button label={label} icon={Play} pending={pending} onClick={resume} {...actionLook(inRow)} />
}

export const Dismiss = ({ session: { id, title } }: { readonly session: Session }): ReactNode => {
  const { pending, run } = useAction(toast)
  const undo = { label: "Undo", run: () => run(api.sessions.undismiss({ path: { id } })) }
  const dismiss = (): void =>
    run(api.sessions.dismiss({ path: { id } }), () => offer(`Dismissed: ${title ?? id}`, undo))
  return <Button label="Dismiss" icon={EyeOff} pending={pending} onClick={dismiss} {...actionLook(true)} />
}
