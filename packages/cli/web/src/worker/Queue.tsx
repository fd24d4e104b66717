import type { QueuedMessage, Worker } from "@muster/contracts"
import { Effect } from "effect"
import { X } from "lucide-react"
import type { ReactNode } from "react"
import { api, type Request } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useQuery } from "../api/useQuery.ts"
import { useStore } from "../lib/store.ts"
import { toast } from "../live/toasts.ts"
import { Button } from "../ui/Button.tsx"
import { Fold } from "../ui/Fold.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { draftFor } from "./draft.ts"

const textOf = (id: string, messageId: string): Request<string> =>
  Effect.map(api.workers.queued({ path: { id }, urlParams: { messageId } }), ({ text }) => text)

const WholeText = ({ id, messageId }: { readonly id: string; readonly messageId: string }): ReactNode => (
  <Loaded query={useQuery(messageId, () => textOf(id, messageId))} label="Reading the message…">
    {(text) => <p className="verbatim">{text}</p>}
  </Loaded>
)

const Summary = ({ message: { preview, held, steered } }: { readonly message: QueuedMessage }): ReactNode => (
  <>
    <span className="chip">{steered ? "steered" : held ? "held" : "queued"}</span>
    <span className="clip">{preview}</span>
  </>
)

/** The messages that wait for the agent. Each unfolds, and goes back into the composer if it is withdrawn. */
export const Queue = ({ worker: { id, queued } }: { readonly worker: Worker }): ReactNode => {
  const { pending, run } = useAction(toast)
  const draft = draftFor(id)
  // The composer is emptied after a send only if its text is still the same.
  const isSending = useStore(draft.progress).kind === "sending"
  const withdraw = (messageId: string): void =>
    run(Effect.zipLeft(textOf(id, messageId), api.workers.withdraw({ path: { id }, payload: { messageId } })), (text) =>
      draft.write([draft.text.get(), text].filter(Boolean).join("\n\n")),
    )
  if (queued.length === 0) return null
  return (
    <ul className="queue" aria-label="Waiting to go">
      {queued.map((message) => (
        <li key={message.id} className="queued">
          <Fold className="aside" summary={<Summary message={message} />}>
            <WholeText id={id} messageId={message.id} />
          </Fold>
          {message.held && (
            <Button
              label="Let go"
              tone="quiet"
              disabled={pending}
              onClick={() => run(api.workers.resume({ path: { id } }))}
            />
          )}
          {!message.steered && (
            <Button
              label="Withdraw"
              icon={X}
              iconOnly
              tone="quiet"
              disabled={pending || isSending}
              // The second half of a double click would land on the message that has moved up.
              onClick={({ detail }) => detail > 1 || withdraw(message.id)}
            />
          )}
        </li>
      ))}
    </ul>
  )
}
