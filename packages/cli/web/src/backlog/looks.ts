import type { Task, TaskState } from "@muster/contracts"
import type { Look } from "../ui/StateIcon.tsx"

const LOOKS: Readonly<Record<TaskState, readonly [Look, string]>> = {
  queued: ["ended", "Queued"],
  running: ["busy", "Running"],
  waiting: ["waiting", "Waiting for you"],
  limited: ["unknown", "Paused"],
  review: ["waiting", "Ready for review"],
  merged: ["idle", "Merged"],
  failed: ["failed", "Failed"],
  cancelled: ["closed", "Cancelled"],
}

export const lookOf = ({ state, next }: Task): Look => (next && state !== "failed" ? "waiting" : LOOKS[state][0])

export const labelOf = ({ state, held, line, silent }: Task): string => {
  if (line) return `${line.checking ? "Being checked" : "In the line"}, number ${line.place}`
  return silent ? "Silent" : state === "review" && held.length > 0 ? "Held" : LOOKS[state][1]
}

export const isFinished = ({ state }: Task): boolean => state === "merged" || state === "cancelled"
