import { type LogEvent, type Worker, WorkerRecord } from "@muster/contracts"
import { Schema } from "effect"
import { History } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { clockTime } from "../lib/format.ts"
import { useStore } from "../lib/store.ts"
import { lastEvents } from "../live/state.ts"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { LABELS, StateIcon } from "../ui/StateIcon.tsx"

const TITLES: Readonly<Record<string, string>> = {
  worker_started: "Started",
  worker_active: "Began work",
  worker_idle: "Ready",
  worker_waiting: "Asked for a person",
  worker_stopped: "Stopped",
  worker_resumed: "Resumed",
  worker_closed: "Closed",
}

const isRecord = Schema.is(WorkerRecord)

/** An update that leaves the state as it was is bookkeeping: a process id, a transcript's path. */
const isNews = ({ type, data }: LogEvent, before: LogEvent | undefined): boolean =>
  type !== "worker_updated" || data.worker_state !== before?.data.worker_state

const EventItem = ({ event: { type, ts, data } }: { readonly event: LogEvent }): ReactNode => {
  const { outcome, reason } = data
  const record = isRecord(data) ? data : undefined
  const trouble = outcome === "failed" || type === "worker_stopped" ? record?.last_error : undefined
  return (
    <li>
      <StateIcon look={outcome === "failed" ? "failed" : (record?.worker_state ?? "unknown")} />
      <b>
        {typeof outcome === "string"
          ? `Turn ${outcome}`
          : (TITLES[type] ?? (record ? LABELS[record.worker_state] : type))}
      </b>
      <span className="muted clip">
        {record?.waiting_for?.summary ?? trouble ?? (typeof reason === "string" && reason)}
      </span>
      <time dateTime={ts} title={ts}>
        {clockTime(ts)}
      </time>
    </li>
  )
}

export const EventsTab = ({ worker: { id, state } }: { readonly worker: Worker }): ReactNode => {
  const query = useQuery(id, () => api.workers.events({ path: { id } }), {
    version: `${state} ${useStore(lastEvents)[id]}`,
  })
  return (
    <Loaded query={query} label="Reading the event log…">
      {({ events }) =>
        events.length === 0 ? (
          <Empty icon={History} title="No events" hint="The log no longer reaches back to this worker's last event." />
        ) : (
          <div className="scroll" role="region" aria-label="Timeline" tabIndex={0}>
            <ol className="timeline column" aria-label="Events, newest first">
              {events
                .filter((event, at) => isNews(event, events[at - 1]))
                .toReversed()
                .map((event) => (
                  <EventItem key={event.seq} event={event} />
                ))}
            </ol>
          </div>
        )
      }
    </Loaded>
  )
}
