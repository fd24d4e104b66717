import { dollars, type Fleet, type FleetWorker, fullName, type Worker } from "@muster/contracts"
import { SearchX } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { lookOf } from "../fleet/arrange.ts"
import { WorkerActions } from "../fleet/WorkerActions.tsx"
import { WorkerMarks } from "../fleet/WorkerRow.tsx"
import { shortPath } from "../lib/format.ts"
import { navigate, paths } from "../lib/router.ts"
import { useKeys } from "../lib/useKeys.ts"
import { ReviewTab } from "../review/ReviewTab.tsx"
import { TerminalTab } from "../terminal/TerminalTab.tsx"
import { Age } from "../ui/Age.tsx"
import { Agent } from "../ui/Chips.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Loading } from "../ui/Loaded.tsx"
import { Page } from "../ui/Page.tsx"
import { LABELS, StateIcon } from "../ui/StateIcon.tsx"
import { Tabs } from "../ui/Tabs.tsx"
import { ConversationTab } from "./ConversationTab.tsx"
import { EventsTab } from "./EventsTab.tsx"

/** What a worker has cost so far, beside its budget. Nothing where that isn't known. */
const Cost = ({ worker: { id, createdAt, stateSince, budgetUsd } }: { readonly worker: Worker }): ReactNode => {
  const since = Date.parse(createdAt)
  const usage = useQuery(id, () => api.index.usage({ urlParams: { worker: id, since } }), { version: stateSince })
  const { costUsd, unpriced = [] } = usage.value?.totals ?? {}
  if (costUsd === undefined) return null
  return (
    <span className="chip" title={`At list prices${unpriced.length > 0 ? `, without ${unpriced.join(", ")}` : ""}`}>
      {unpriced.length > 0 && "over "}
      {dollars(costUsd)}
      {budgetUsd !== undefined && ` of ${dollars(budgetUsd)}`}
    </span>
  )
}

const TABS = [
  { name: undefined, label: "Conversation", Content: ConversationTab },
  { name: "events", label: "Events", Content: EventsTab },
  { name: "terminal", label: "Terminal", Content: TerminalTab },
  { name: "review", label: "Review", Content: ReviewTab },
] as const

const Facts = ({ worker, home }: { readonly worker: FleetWorker; readonly home: string }): ReactNode => (
  <div className="facts">
    <span className="fact">
      <StateIcon look={lookOf(worker)} />
      {LABELS[lookOf(worker)]}
      <Age since={worker.stateSince} />
    </span>
    <span className="clip" title="How muster knows">
      {worker.evidence.source.replace("-", " ")}: {worker.evidence.detail}
    </span>
    <span className="clip wide-only push">{shortPath(worker.cwd, home)}</span>
    <WorkerMarks worker={worker} />
    <Cost worker={worker} />
  </div>
)

/** A worker that isn't in the fleet: one so new that the stream has yet to bring it, or none at all. */
const Absent = ({ id }: { readonly id: string }): ReactNode => {
  const { error } = useQuery(id, () => api.workers.get({ path: { id } }))
  return error ? <Empty icon={SearchX} title="No such worker" hint={error} /> : <Loading label="Finding the worker…" />
}

interface WorkerViewProps {
  readonly fleet: Fleet
  readonly id: string
  readonly tab: string | undefined
}

export const WorkerView = ({ fleet, id, tab }: WorkerViewProps): ReactNode => {
  useKeys(Object.fromEntries(TABS.map(({ name }, at) => [at + 1, () => navigate(paths.worker(id, name))])))
  const worker = fleet.workers.find((one) => one.id === id || fullName(one) === id)
  if (worker === undefined) return <Absent id={id} />
  const current = TABS.find(({ name }) => name === tab) ?? TABS[0]
  return (
    <Page
      title={fullName(worker)}
      parent={{ label: "Fleet", to: paths.fleet }}
      aside={
        <>
          <Agent name={worker.agent} />
          {worker.note && <span className="muted clip wide-only">{worker.note}</span>}
        </>
      }
      actions={<WorkerActions worker={worker} />}
    >
      <Facts worker={worker} home={fleet.home} />
      <Tabs
        label="Worker"
        tabs={TABS.map((one) => ({ label: one.label, to: paths.worker(id, one.name), current: one === current }))}
      />
      <current.Content worker={worker} />
    </Page>
  )
}
