import { type LogEvent, WorkerRecord } from "@muster/contracts"
import { Schema } from "effect"
import { navigate, paths } from "../lib/router.ts"
import { makeSavedStore } from "../lib/store.ts"
import { toast } from "../ui/Toasts.tsx"

export const notifications = makeSavedStore("muster.notifications")

export const toggleNotifications = async (): Promise<void> => {
  if (notifications.get() !== null) return notifications.set(null)
  if ("Notification" in window && (await Notification.requestPermission()) === "granted") notifications.set("on")
  else toast("The browser blocks notifications from this page. Allow them in its site settings.")
}

const isRecord = Schema.is(WorkerRecord)

/** Tells a person who asked for it that a worker has finished or needs them. */
export const notify = ({ type, data }: LogEvent): void => {
  const { outcome } = data
  if (notifications.get() === null || !isRecord(data)) return
  const show = (what: string, body: string | null | undefined): void => {
    const notification = new Notification(`${data.name} ${what}`, { body: body ?? "", icon: "/icon.svg" })
    notification.onclick = () => {
      focus()
      navigate(paths.worker(data.session_id))
    }
  }
  if (type === "worker_waiting") show("needs you", data.waiting_for?.summary)
  else if (type === "worker_stopped") show("stopped", data.last_error)
  else if (type === "worker_idle" && outcome === "failed") show("failed", data.last_error)
  else if (type === "worker_idle" && outcome === "completed") show("finished", data.project_root)
}
