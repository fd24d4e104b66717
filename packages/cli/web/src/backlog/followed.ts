import { Backlog, type Fleet, type Task, type Worker } from "@muster/contracts"
import { createContext, useMemo } from "react"
import { useFollowed } from "../api/useFollowed.ts"
import type { Query } from "../api/useQuery.ts"
import { useRoute } from "../lib/router.ts"
import { useStore } from "../lib/store.ts"
import { connections } from "../live/state.ts"

/** One stream of the backlog serves the whole page. */
export const FollowedBacklog = createContext<Query<Backlog>>({ value: undefined, error: undefined, reload: () => {} })

/** An idle worker has the `task` that needs a person. */
export type WithTask<W extends Worker> = W & { readonly task?: Task | undefined }

/** Follows the backlog while a view or a worker has use for it, and gives the fleet's workers their tasks. */
export const useBacklog = (fleet: Fleet | undefined): readonly [Query<Backlog>, Fleet | undefined] => {
  const isShown = ["backlog", "tasks"].includes(useRoute().segments[0] ?? "")
  const isWanted = isShown || fleet?.workers.some(({ taskId, state }) => taskId && state === "idle")
  const followed = useFollowed(isWanted ? "/api/backlog" : undefined, Backlog, useStore(connections))
  const tasks = followed.value?.tasks
  const withTasks = useMemo(() => {
    const byWorker = new Map(tasks?.filter(({ next }) => next).map((task) => [task.workerId, task]))
    const workers = fleet?.workers.map((one) => (one.state === "idle" ? { ...one, task: byWorker.get(one.id) } : one))
    return fleet && workers && { ...fleet, workers }
  }, [fleet, tasks])
  return [followed, withTasks]
}
