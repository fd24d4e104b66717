import type { SendResult, Worker } from "@muster/contracts"
import { ArrowUp } from "lucide-react"
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useKeys } from "../lib/useKeys.ts"
import { Button } from "../ui/Button.tsx"
import { Problem } from "../ui/Problem.tsx"

/** Unsent text, by worker id. It stays while the reader looks at other views. */
const drafts = new Map<string, string>()

const receiptOf = (sent: SendResult | undefined, worker: Worker): string => {
  if (sent === undefined) return ""
  if (sent.delivery === "recorded") return "Delivered"
  return worker.queued.some(({ id }) => id === sent.messageId) ? "Queued: it goes when the agent is ready" : ""
}

export const Composer = ({ worker }: { readonly worker: Worker }): ReactNode => {
  const [text, setText] = useState(drafts.get(worker.id) ?? "")
  const [sent, setSent] = useState<SendResult>()
  const { pending, error, run } = useAction()
  const field = useRef<HTMLTextAreaElement>(null)
  useKeys({ r: () => field.current?.focus() })
  useEffect(() => void drafts.set(worker.id, text), [worker.id, text])

  const empty = text.trim() === ""
  const send = (now: boolean): void => {
    if (empty || pending) return
    setSent(undefined)
    run(api.workers.send({ path: { id: worker.id }, payload: { text, now } }), (result) => {
      drafts.delete(worker.id)
      setText("")
      setSent(result)
    })
  }
  const onKeyDown = (event: KeyboardEvent<HTMLTextAreaElement>): void => {
    if (event.nativeEvent.isComposing) return
    if (event.key === "Escape") event.currentTarget.blur()
    if (event.key !== "Enter" || event.shiftKey) return
    event.preventDefault()
    send(false)
  }

  return (
    <>
      {error && <Problem message={`Not delivered. ${error}`} />}
      <div className="composer">
        <textarea
          ref={field}
          rows={1}
          aria-label="Message"
          placeholder={`Message ${worker.name}`}
          value={text}
          readOnly={pending}
          onKeyDown={onKeyDown}
          onChange={({ target }) => {
            setText(target.value)
            setSent(undefined)
          }}
        />
        <footer>
          <span role="status" className="clip">
            {pending ? "Sending…" : receiptOf(sent, worker)}
          </span>
          {worker.state === "busy" && worker.mode === "terminal" && (
            <Button
              label="Steer now"
              title="Add it to the running turn"
              tone="quiet"
              disabled={empty || pending}
              onClick={() => send(true)}
            />
          )}
          <Button
            label="Send"
            icon={ArrowUp}
            iconOnly
            tone="primary"
            disabled={empty}
            pending={pending}
            onClick={() => send(false)}
          />
        </footer>
      </div>
    </>
  )
}
