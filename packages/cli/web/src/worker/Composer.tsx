import type { Worker } from "@muster/contracts"
import { ArrowUp } from "lucide-react"
import { type KeyboardEvent, type ReactNode, useRef, useState } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { useStore } from "../lib/store.ts"
import { useKeys } from "../lib/useKeys.ts"
import type { Remedy } from "../live/toasts.ts"
import { closeOverlay, overlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Dialog } from "../ui/Dialog.tsx"
import { Field } from "../ui/fields.tsx"
import { Problem } from "../ui/Problem.tsx"
import { draftFor, type How, type Progress } from "./draft.ts"

const BudgetDialog = ({ onChosen }: { readonly onChosen: (dollars: number) => void }): ReactNode => {
  const [amount, setAmount] = useState<string>()
  return (
    <Dialog
      title="Set another budget"
      onSubmit={() => {
        closeOverlay()
        onChosen(Number(amount))
      }}
      submit={{ label: "Send with this budget" }}
    >
      <p>What the worker has spent so far counts towards it.</p>
      <Field label="Budget in dollars" type="number" step="any" min={0} required data-autofocus onChange={setAmount} />
    </Dialog>
  )
}

const receiptOf = (progress: Progress, worker: Worker): string => {
  if (progress.kind === "sending") return "Sending…"
  if (progress.kind === "unknown") return "Not known yet if it arrived. It can't go twice."
  if (progress.kind !== "sent") return ""
  const { delivery, messageId } = progress.result
  if (delivery === "recorded") return "Delivered"
  const queued = worker.queued.find(({ id }) => id === messageId)
  if (queued === undefined) return ""
  return queued.steered ? "Steered: the agent takes it in at its next step" : "Queued: it goes when the agent is ready"
}

export const Composer = ({ worker }: { readonly worker: Worker }): ReactNode => {
  const draft = draftFor(worker.id)
  const [text, progress] = [useStore(draft.text) ?? "", useStore(draft.progress)]
  const field = useRef<HTMLTextAreaElement>(null)
  const agent = useQuery("agents", () => api.live.agents()).value?.agents.find(({ name }) => name === worker.agent)
  const steers = (worker.mode === "terminal" || worker.asks) && agent?.abilities.includes("steer")
  useKeys({ r: () => field.current?.focus() })

  const [empty, pending] = [text.trim() === "", progress.kind === "sending"]
  const send = (how: How): void => void (empty || pending || draft.send(how))
  const queue: Remedy = { label: "Queue it", run: () => send({ queue: true }) }
  const raise: Remedy = {
    option: "budget",
    label: "Set another budget",
    run: () => overlay.set(<BudgetDialog onChosen={(budget) => send({ budget })} />),
  }
  const onKeyDown = (event: KeyboardEvent<HTMLTextAreaElement>): void => {
    if (event.nativeEvent.isComposing) return
    if (event.key === "Escape") event.currentTarget.blur()
    if (event.key !== "Enter" || event.shiftKey) return
    event.preventDefault()
    send({})
  }

  return (
    <>
      {progress.kind === "refused" && (!progress.needsPerson || worker.state === "waiting") && (
        <Problem
          message={`Not delivered. ${progress.needsPerson ? "It needs your answer first." : progress.message}`}
          advice={progress.needsPerson ? [] : progress.advice}
          remedies={[progress.needsPerson ? queue : raise]}
        />
      )}
      <div className="composer">
        <textarea
          ref={field}
          rows={1}
          aria-label="Message"
          placeholder={`Message ${worker.name}`}
          value={text}
          readOnly={pending}
          onKeyDown={onKeyDown}
          onChange={({ target }) => draft.write(target.value)}
        />
        <footer>
          <span role="status">{receiptOf(progress, worker)}</span>
          {worker.state === "busy" && steers && (
            <Button
              label="Steer now"
              title="Add it to the running turn"
              tone="quiet"
              disabled={empty || pending}
              onClick={() => send({ now: true })}
            />
          )}
          <Button
            label="Send"
            icon={ArrowUp}
            iconOnly
            tone="primary"
            disabled={empty}
            pending={pending}
            onClick={() => send({})}
          />
        </footer>
      </div>
    </>
  )
}
