import type { LogEvent, Worker } from "@muster/contracts"
import { Array } from "effect"
import { string } from "../../agents/json.ts"
import { hasFinished } from "../../workers/view.ts"

const MINUTE_MS = 60_000

export interface Silence {
  readonly worker: Worker
  readonly minutes: number
}

/** The workers that are not idle, and have been silent for longer than the threshold. */
export const stuckWorkers = (workers: ReadonlyArray<Worker>, now: number, thresholdMinutes: number): Array<Silence> =>
  workers
    .map((worker) => ({ worker, minutes: (now - Date.parse(worker.lastActivityAt)) / MINUTE_MS }))
    .filter(({ worker, minutes }) => !hasFinished(worker) && minutes > thresholdMinutes)

/** Snapshots belong to every project. */
export const isOfProject = ({ worker_id, data }: LogEvent, part: string): boolean =>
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

export const summariseEvents = (events: ReadonlyArray<LogEvent>, stuck: ReadonlyArray<Silence>): object => {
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
