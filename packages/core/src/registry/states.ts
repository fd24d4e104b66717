import type { Worker, WorkerRecord } from "@muster/contracts"

/** A stopped worker is open too: it keeps its name and its worktree. */
export const isOpen = ({ worker_state }: WorkerRecord): boolean => worker_state !== "closed"

/** No agent runs for it. */
export const hasEnded = ({ state }: Pick<Worker, "state">): boolean => state === "stopped" || state === "closed"

/** `hasEnded`, as the log has it. */
export const isGone = ({ worker_state }: WorkerRecord): boolean => hasEnded({ state: worker_state })
