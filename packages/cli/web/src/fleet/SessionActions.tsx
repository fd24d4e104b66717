import type { Adoptable } from "@muster/contracts"
import { EyeOff, Play, UserPlus } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { whenItComes } from "../shell/follow.ts"
import { Button } from "../ui/Button.tsx"
import { toast } from "../ui/Toasts.tsx"
import { actionLook } from "./WorkerActions.tsx"

export const Adopt = ({ pane, inRow }: { readonly pane: Adoptable; readonly inRow?: boolean }): ReactNode => {
  const { pending, run } = useAction(toast)
  const adopt = (): void => run(api.workers.adopt({ payload: { terminalId: pane.terminalId } }), whenItComes())
  return <Button label="Adopt" icon={UserPlus} pending={pending} onClick={adopt} {...actionLook(inRow)} />
}

export const ResumeAsWorker = ({ id, inRow }: { readonly id: string; readonly inRow?: boolean }): ReactNode => {
  const { pending, run } = useAction(toast)
  const resume = (): void => run(api.workers.spawn({ payload: { resume: id } }), whenItComes())
  return <Button label="Resume as a worker" icon={Play} pending={pending} onClick={resume} {...actionLook(inRow)} />
}

export const Dismiss = ({ id }: { readonly id: string }): ReactNode => {
  const { pending, run } = useAction(toast)
  const dismiss = (): void => run(api.sessions.dismiss({ path: { id } }))
  return <Button label="Dismiss" icon={EyeOff} pending={pending} onClick={dismiss} {...actionLook(true)} />
}
