import { fullName, reviewMessage, type SendResult, type Worker } from "@muster/contracts"
import { X } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { inWrittenOrder } from "../conversation/Code.tsx"
import { toast } from "../live/toasts.ts"
import { closeOverlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Dialog } from "../ui/Dialog.tsx"
import { Prose } from "../ui/fields.tsx"
import { useDraft } from "./draft.ts"

/** Lists every comment, also those whose line has changed since and which the diff no longer shows. */
export const SendDialog = ({ worker }: { readonly worker: Worker }): ReactNode => {
  const { key, comments, summary, write, summarize, wasSent } = useDraft(worker.id)
  const action = useAction()
  const written = comments.filter(({ text }) => text.trim() !== "")
  const isEmpty = written.length === 0 && summary.trim() === ""
  const sent = ({ delivery }: SendResult, isShown: boolean): void => {
    wasSent()
    toast(
      delivery === "recorded"
        ? `${fullName(worker)} has your review.`
        : `Your review is queued for ${fullName(worker)}.`,
    )
    if (isShown) closeOverlay()
  }
  const payload = { text: reviewMessage(written, summary), key, queue: true }
  return (
    <Dialog
      title={`Send your review to ${fullName(worker)}`}
      action={action}
      onSubmit={() => action.run(api.workers.send({ path: { id: worker.id }, payload }), sent)}
      submit={{ label: "Send review", disabled: isEmpty }}
    >
      <Prose
        label="Summary"
        rows={2}
        placeholder="Anything about the change as a whole"
        value={summary}
        onChange={(typed = "") => summarize(typed)}
      />
      {written.length > 0 && (
        <ul className="comment-list">
          {written.map((comment, at) => (
            <li key={at}>
              <p className="verbatim">
                <code>{`${inWrittenOrder(comment.path)}:${comment.line}`}</code> {comment.text}
              </p>
              <Button label="Remove comment" icon={X} iconOnly tone="quiet" onClick={() => write(comment, null)} />
            </li>
          ))}
        </ul>
      )}
    </Dialog>
  )
}
