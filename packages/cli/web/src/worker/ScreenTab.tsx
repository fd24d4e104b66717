import type { Worker } from "@muster/contracts"
import { MonitorOff } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"

const Screen = ({ worker: { id, name } }: { readonly worker: Worker }): ReactNode => (
  <Loaded
    query={useQuery(id, () => api.workers.screen({ path: { id } }), { every: "1 second" })}
    label="Reading the screen…"
  >
    {({ screen }) => (
      <div className="scroll padded">
        <pre className="screen" aria-label="Screen" tabIndex={0}>
          {screen}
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
