import type { WorkerRecord } from "@muster/contracts"

/** A stopped worker is open too: it keeps its name and its worktree. */
export const isOpen = ({ worker_state }: WorkerRecord): boolean => worker_state !== "closed"

/** No agent runs for it. */
export const isGone = ({ worker_state }: WorkerRecord): boolean =>
  worker_state === "stopped" || worker_state === "closed"
