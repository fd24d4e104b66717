import type { Worker } from "@muster/contracts"
import { MonitorOff } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"

/** A pane is taller than the page, and its dialogs are at the bottom, below rows of nothing. */
const closeGaps = (screen: string): string => screen.trimEnd().replace(/\n{4,}/g, "\n\n\n")

const Screen = ({ worker: { id, name } }: { readonly worker: Worker }): ReactNode => (
  <Loaded
    query={useQuery(id, () => api.workers.screen({ path: { id } }), { every: "1 second" })}
    label="Reading the screen…"
  >
    {({ screen }) => (
      <div className="scroll padded">
        <pre className="screen" aria-label="Screen" tabIndex={0}>
          {closeGaps(screen)}
        </pre>
        <p className="muted">
          To type into it: <code>muster attach {name}</code>
        </p>
      </div>
    )}
  </Loaded>
)

export const ScreenTab = ({ worker }: { readonly worker: Worker }): ReactNode => {
  const { mode, state } = worker
  if (mode !== "terminal") {
    return <Empty icon={MonitorOff} title="No screen" hint={`A ${mode} worker has no pane. See its conversation.`} />
  }
  if (state === "closed") return <Empty icon={MonitorOff} title="No screen" hint="Resume this worker to give it one." />
  return <Screen worker={worker} />
}
