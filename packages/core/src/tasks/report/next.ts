import type { Advice, Task } from "@muster/contracts"

type Standing = Pick<Task, "name" | "state" | "silent" | "held" | "autoMerge" | "advice">

/** The one step to take for a task that needs a person. It is never to override the gate or a reviewer. */
export const nextStep = ({ name, state, silent, held, autoMerge, advice = [] }: Standing): Advice | null => {
  // A queued task has advice only if what it waits for will never come.
  if (state === "queued" && !silent) return advice[0] ?? null
  if (!silent && state !== "waiting" && state !== "review" && state !== "failed") return null
  const merge = state === "review" ? advice.find(({ action }) => action === "merge") : undefined
  if (merge !== undefined && (autoMerge || held.length > 0))
    return { action: "task retry", task: name, options: { message: "TEXT" }, to: "tell its agent what to do about it" }
  if (merge !== undefined) return { ...merge, to: "merge it, once you have read its diff" }
  return advice[0] ?? { action: "task show", task: name, to: "see what it needs" }
}
