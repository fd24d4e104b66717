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
import { LABELS, type Look, StateIcon } from "../ui/StateIcon.tsx"

const TITLES: Readonly<Record<string, string>> = {
  worker_started: "Started",
  worker_active: "Began work",
  worker_idle: "Ready",
  worker_waiting: "Asked for a person",
  worker_stuck: "Showed no sign of life",
  worker_stopped: "Stopped",
  worker_resumed: "Resumed",
  worker_closed: "Closed",
}

type Heading = readonly [title: string, look: Look]

/** By an update's `reason`, or by a turn's `outcome`. */
const HEADINGS = new Map<unknown, Heading>([
  ["approved", ["Approved", "idle"]],
  ["denied", ["Denied", "closed"]],
  ["answered", ["Answered", "idle"]],
  ["delivery_failed", ["A message was not delivered", "failed"]],
  ["resume_failed", ["Could not be resumed", "failed"]],
  ["completed", ["Turn completed", "idle"]],
  ["interrupted", ["Turn interrupted", "closed"]],
  ["failed", ["Turn failed", "failed"]],
])

const isRecord = Schema.is(WorkerRecord)
const recordOf = ({ data }: LogEvent): WorkerRecord | undefined => (isRecord(data) ? data : undefined)

/** An update with no reason that leaves the state as it was is bookkeeping: a process id, a transcript's path. */
const isNews = ({ type, data }: LogEvent, before: LogEvent | undefined): boolean =>
  type !== "worker_updated" || HEADINGS.has(data.reason) || data.worker_state !== before?.data.worker_state

/** An answer is logged once it has taken effect, and so perhaps after what it caused. It is shown after its request. */
const inOrder = (events: ReadonlyArray<LogEvent>): ReadonlyArray<LogEvent> => {
  const shown: Array<LogEvent> = []
  for (const event of events.filter((one, at) => isNews(one, events[at - 1]))) {
    const { request } = event.data
    const isAsked = (one: LogEvent): boolean =>
      one.type === "worker_waiting" && recordOf(one)?.waiting_for?.requestId === request
    const asked = request === undefined ? -1 : shown.findLastIndex(isAsked)
    shown.splice(asked === -1 ? shown.length : asked + 1, 0, event)
  }
  return shown
}

const EventItem = ({ event }: { readonly event: LogEvent }): ReactNode => {
  const { type, ts, data } = event
  const record = recordOf(event)
  const known = type === "worker_stopped" ? undefined : HEADINGS.get(data.outcome ?? data.reason)
  const [title, look] = known ?? [
    TITLES[type] ?? (record ? LABELS[record.worker_state] : type),
    record?.worker_state ?? "unknown",
  ]
  const trouble = look === "failed" || type === "worker_stopped" ? record?.last_error : undefined
  const detail = known ? undefined : (record?.waiting_for?.summary ?? (typeof data.reason === "string" && data.reason))
  return (
    <li>
      <StateIcon look={look} label={title} />
      <b>{title}</b>
      <span className="muted clip">{trouble ?? detail}</span>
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
              {inOrder(events)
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
