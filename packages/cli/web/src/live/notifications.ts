import { type LogEvent, type StreamEvent, type Worker, WorkerRecord } from "@muster/contracts"
import { Schema } from "effect"
import { navigate, paths } from "../lib/router.ts"
import { makeSavedStore } from "../lib/store.ts"
import { fleet } from "./state.ts"
import { offer, toast } from "./toasts.ts"

export const notifications = makeSavedStore("muster.notifications")

export const toggleNotifications = async (): Promise<void> => {
  if (notifications.get() !== null) return notifications.set(null)
  if ("Notification" in window && (await Notification.requestPermission()) === "granted") notifications.set("on")
  else toast("The browser blocks notifications from this page. Allow them in its site settings.")
}

const isRecord = Schema.is(WorkerRecord)

/** The end of a turn that is longer ago than this is no news. */
const NEWS_MS = 5 * 60_000

interface Notice {
  readonly what: string
  readonly body: string | null | undefined
  readonly record: WorkerRecord
}

const noticeOf = ({ type, data: record }: LogEvent): Notice | undefined => {
  const { outcome } = record
  if (!isRecord(record)) return undefined
  if (type === "worker_waiting") return { what: "needs you", body: record.waiting_for?.summary, record }
  if (type === "worker_stuck") return { what: "is stuck", body: record.project_root, record }
  if (type === "worker_stopped") return { what: "stopped", body: record.last_error, record }
  if (type !== "worker_idle") return undefined
  if (outcome === "failed") return { what: "failed", body: record.last_error, record }
  const isNews = outcome === "completed" && Date.now() - Date.parse(record.state_since) < NEWS_MS
  return isNews ? { what: "finished", body: record.project_root, record } : undefined
}

const holds = ({ record }: Notice, { state, stateSince, waitingFor }: Worker): boolean =>
  state === record.worker_state &&
  stateSince === record.state_since &&
  waitingFor?.requestId === record.waiting_for?.requestId

const show = ({ id, name }: Worker, { what, body }: Notice): void => {
  const open = (): void => navigate(paths.worker(id))
  try {
    new Notification(`${name} ${what}`, { body: body ?? "", icon: "/icon.svg" }).onclick = () => {
      focus()
      open()
    }
  } catch {
    // Chrome on Android lets only a service worker notify.
    offer(`${name} ${what}.`, { label: "Open", run: open })
  }
}

/** Each worker's newest notice, until the fleet bears it out. The log and the fleet come in either order. */
const untold = new Map<string, Notice>()

/** Tells a person who asked for it that a worker has finished or needs them, unless that is over already. */
export const notify = (news: StreamEvent): void => {
  if (notifications.get() === null) return untold.clear()
  const latest = news.type === "log" ? noticeOf(news.event) : undefined
  if (latest) untold.set(latest.record.session_id, latest)
  for (const worker of fleet.get()?.workers ?? []) {
    const notice = untold.get(worker.id)
    if (notice === undefined || !holds(notice, worker)) continue
    untold.delete(worker.id)
    show(worker, notice)
  }
}
