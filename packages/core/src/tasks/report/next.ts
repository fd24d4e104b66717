import type { Advice, Task } from "@muster/contracts"

interface Standing extends Pick<Task, "name" | "state" | "silent" | "held" | "autoMerge" | "advice"> {
  /** The machine that holds it, unless that is this one. */
  readonly elsewhere: string | null
}

/** The one step to take for a task that needs a person. It is never to override the gate or a reviewer. */
export const nextStep = ({ name, state, silent, held, autoMerge, advice = [], elsewhere }: Standing): Advice | null => {
  // A queued task has advice only if what it waits for will never come.
  if (state === "queued" && !silent) return advice[0] ?? null
  if (!silent && state !== "waiting" && state !== "review" && state !== "failed") return null
  const merge = state === "review" ? advice.find(({ action }) => action === "merge" || action === "pr") : undefined
  const step = merge ? { ...merge, to: "merge it, once you have read its diff" } : advice[0]
  if (step === undefined) return { action: "task show", task: name, to: "see what it needs" }
  // Unlike a message to its worker, this tells the agent how to end, and works from any machine.
  if (
    merge ? autoMerge || merge.action === "pr" || held.length > 0 : step.action === "send" && step.options === undefined
  )
    return { action: "task retry", task: name, options: { message: "TEXT" }, to: "tell its agent what to do" }
  return elsewhere && step.task === undefined ? { ...step, to: `${step.to ?? "go on"}, on ${elsewhere}` } : step
}
