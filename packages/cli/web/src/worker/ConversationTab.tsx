import type { Worker } from "@muster/contracts"
import { MessageSquare } from "lucide-react"
import type { ReactNode } from "react"
import { Transcript } from "../conversation/Transcript.tsx"
import { useStore } from "../lib/store.ts"
import { Empty } from "../ui/Empty.tsx"
import { Problem } from "../ui/Problem.tsx"
import { Composer } from "./Composer.tsx"
import { draftFor } from "./draft.ts"
import { Queue } from "./Queue.tsx"
import { RequestCard } from "./RequestCard.tsx"

/** Why nothing can be sent to the worker, if that is so. */
const whyMute = ({ state, mode }: Worker): string | undefined => {
  if (state === "closed" || state === "stopped") return `This worker is ${state}. Resume it to go on.`
  return mode === "foreground" ? "This agent runs in its own terminal. Write to it there." : undefined
}

export const ConversationTab = ({ worker }: { readonly worker: Worker }): ReactNode => {
  const { sessionId, transcriptPath, waitingFor, state, lastError } = worker
  const mute = whyMute(worker)
  const isSending = useStore(draftFor(worker.id).progress).kind === "sending"
  return (
    <>
      {sessionId !== null && transcriptPath !== null ? (
        <Transcript key={sessionId} id={sessionId} isSending={isSending}>
          {state === "busy" && <p className="working">Working…</p>}
        </Transcript>
      ) : (
        <Empty
          icon={MessageSquare}
          title="No messages yet"
          hint="The conversation shows here from its first message."
        />
      )}
      <div className="dock column">
        {lastError && (state === "idle" || state === "stopped") && (
          <Problem message={lastError} advice={worker.advice?.filter(({ action }) => action === "screen")} />
        )}
        {waitingFor && <RequestCard key={waitingFor.requestId} worker={worker} request={waitingFor} />}
        <Queue worker={worker} />
        {mute ? <p className="notice">{mute}</p> : <Composer worker={worker} />}
      </div>
    </>
  )
}
