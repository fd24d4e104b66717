import type { Worker } from "@muster/contracts"
import { X } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { toast } from "../live/toasts.ts"
import { Button } from "../ui/Button.tsx"

/** The messages that wait for the agent. Each can be taken back. */
export const Queue = ({ worker: { id, queued } }: { readonly worker: Worker }): ReactNode => {
  const { pending, run } = useAction(toast)
  return queued.map(({ id: messageId, preview, held }) => (
    <p key={messageId} className="queued">
      <span className="chip">{held ? "held" : "queued"}</span>
      <span className="clip">{preview}</span>
      {held && (
        <Button
          label="Let go"
          tone="quiet"
          disabled={pending}
          onClick={() => run(api.workers.resume({ path: { id } }))}
        />
      )}
      <Button
        label="Withdraw"
        icon={X}
        iconOnly
        tone="quiet"
        disabled={pending}
        // The second half of a double click would land on the message that has moved up.
        onClick={({ detail }) => detail > 1 || run(api.workers.withdraw({ path: { id }, payload: { messageId } }))}
      />
    </p>
  ))
}
