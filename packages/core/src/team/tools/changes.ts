import type { EventOptions, LogEvent, Worker } from "@muster/contracts"
import { PollWorkerChangesInput, WorkerEventsInput } from "@muster/contracts/team/inputs"
import { Array, Clock, Effect } from "effect"
import { string } from "../../agents/json.ts"
import { EventLog } from "../../log/EventLog.ts"
import { hasEnded } from "../../registry/states.ts"
import { Settings } from "../../settings/Settings.ts"
import { hasFinished } from "../../workers/view.ts"
import { Workers } from "../../workers/Workers.ts"
import { parseTime } from "./times.ts"
import { type Answer, teamTool } from "./tool.ts"
import { isDone, isInProject } from "./views.ts"

const MINUTE_MS = 60_000

interface Silence {
  readonly worker: Worker
  readonly minutes: number
}

/** The workers that are not idle, and have been silent for longer than the threshold. */
export const stuckWorkers = (workers: ReadonlyArray<Worker>, now: number, thresholdMinutes: number): Array<Silence> =>
  workers
    .map((worker) => ({ worker, minutes: (now - Date.parse(worker.lastActivityAt)) / MINUTE_MS }))
    .filter(({ worker, minutes }) => !hasFinished(worker) && minutes > thresholdMinutes)

/** Snapshots belong to every project. */
const isOfProject = ({ worker_id, data }: LogEvent, part: string): boolean =>
  worker_id === null || [data.project_path, data.main_repo_path].some((path) => string(path)?.includes(part))

const ofType = (events: ReadonlyArray<LogEvent>, type: string): Array<LogEvent> =>
  events.filter((event) => event.type === type)

export const summariseChanges = (events: ReadonlyArray<LogEvent>, stuck: ReadonlyArray<Silence>): object => ({
  started: ofType(events, "worker_started").map(({ data }) => ({ name: data.name, project: data.project_path })),
  // The workers that were closed, with the minutes since each was spawned.
  completed: ofType(events, "worker_closed").map(({ ts, data }) => ({
    name: data.name,
    bead: data.issue_id ?? null,
    issue_id: data.issue_id ?? null,
    duration_min: Math.floor((Date.parse(ts) - Date.parse(string(data.created_at) ?? ts)) / MINUTE_MS),
  })),
  stuck: stuck.map(({ worker, minutes }) => ({ name: worker.name, inactive_minutes: Math.floor(minutes) })),
})

const summariseEvents = (events: ReadonlyArray<LogEvent>, stuck: ReadonlyArray<Silence>): object => {
  const ids = (type: string): Array<string> => Array.dedupe(ofType(events, type).flatMap((one) => one.worker_id ?? []))
  return {
    started: ids("worker_started"),
    closed: ids("worker_closed"),
    idle: ids("worker_idle"),
    active: ids("worker_active"),
    stuck: stuck.map(({ worker }) => worker.id),
    last_event_ts: events.at(-1)?.ts ?? null,
  }
}

interface Observed {
  /** Taken before the log is read, so that a poll from this time misses nothing. */
  readonly now: number
  readonly workers: ReadonlyArray<Worker>
  readonly stuck: ReadonlyArray<Silence>
  readonly events: ReadonlyArray<LogEvent>
}

/** Bounds a call without `since`, however long the archives have grown. `muster events` has no bound. */
const EVENTS_READ = 10_000

/** For each log, where in it the latest polls ended, by their times. A clock that is set back moves no such place. */
const places = new WeakMap<object, Map<number, Pick<EventOptions, "after" | "cursors">>>()
const KEPT_PLACES = 1000

/** Listing the workers logs whatever changed unseen, so it comes before reading the log. */
const observe = (input: { readonly since?: string; readonly stale_threshold_minutes?: number }): Answer<Observed> =>
  Effect.gen(function* () {
    const since = yield* parseTime("since", input.since)
    const threshold = input.stale_threshold_minutes ?? (yield* Settings.current).events.stale_threshold_minutes
    const workers = yield* (yield* Workers).list()
    const now = yield* Clock.currentTimeMillis
    const log = yield* EventLog
    // An event gets its time before it is written. Once the lock has been free, all from before `now` can be read.
    yield* log.appendWith(Effect.succeed([]))
    const { events: read } = yield* Workers
    const known = places.get(log) ?? new Map<number, Pick<EventOptions, "after" | "cursors">>()
    const all = { limit: EVENTS_READ, include: "everything" } as const
    const { events, cursor, cursors } = yield* Effect.catchTag(
      read({ ...all, ...(known.get(since ?? NaN) ?? { since }) }),
      "CursorPrunedError",
      () => read({ ...all, since }),
    )
    // A machine that didn't answer has no place yet, and would give its whole log.
    if (!known.has(now) && !Object.values(cursors).includes(0)) known.set(now, { after: cursor, cursors })
    places.set(log, new Map([...known].slice(-KEPT_PLACES)))
    return { now, workers, stuck: stuckWorkers(workers, now, threshold), events }
  })

const POLL_LIMIT = 1000

export const pollWorkerChanges = teamTool({
  name: "poll_worker_changes",
  description: "What happened since a time: who started, was closed or is stuck. Pass poll_ts as the next `since`.",
  effect: "read",
  input: PollWorkerChangesInput,
  *handle(input) {
    const { now, workers, stuck, events } = yield* observe(input)
    const shown = events.filter(({ type }) => input.include_snapshots || type !== "snapshot").slice(-POLL_LIMIT)
    const running = workers.filter((worker) => !hasEnded(worker))
    const idle_count = running.filter(isDone).length
    return {
      events: shown,
      summary: summariseChanges(shown, stuck),
      active_count: running.length - idle_count,
      idle_count,
      poll_ts: new Date(now).toISOString(),
    }
  },
})

export const workerEvents = teamTool({
  name: "worker_events",
  description: "Read the log of workers' events.",
  effect: "read",
  input: WorkerEventsInput,
  *handle(input) {
    const { project_filter: part, limit } = input
    const observed = yield* observe(input)
    const events = Array.takeRight(
      part ? observed.events.filter((one) => isOfProject(one, part)) : observed.events,
      limit,
    )
    const stuck = observed.stuck.filter(({ worker }) => isInProject(worker, part))
    const view = {
      events,
      count: events.length,
      ...(input.include_summary && { summary: summariseEvents(events, stuck) }),
    }
    if (!input.include_snapshot) return view
    const snapshot = (yield* (yield* EventLog).latest).events.findLast(({ type }) => type === "snapshot")
    return { ...view, snapshot: snapshot === undefined ? null : { ts: snapshot.ts, data: snapshot.data } }
  },
})
