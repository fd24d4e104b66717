import { assess, isProposed } from "./assess.ts"
import type { Assessment, Moment, Sighting, TaskStep } from "./sighting.ts"
import { agentFor } from "./trouble.ts"

/** Which steps to take now, and how many new tasks. */

export interface Situation extends Moment {
  readonly machine: string
  /** The tasks that this machine holds, or that have a leftover on it. */
  readonly seen: ReadonlyArray<Sighting>
  /** By a task's id: the step that is under way for it. `unsure` is for one that must be looked at again first. */
  readonly underWay: ReadonlyMap<string, TaskStep | "unsure">
  readonly jobs: number
  /** How many more workers `max_workers` allows. */
  readonly room: number
}

export interface Plan {
  readonly steps: ReadonlyArray<readonly [Sighting, TaskStep]>
  /** How many new tasks to take, and for which agents to take none. */
  readonly take: number
  readonly exceptAgents: ReadonlyArray<string>
  /** One of the tasks will move without a person. */
  readonly isMoving: boolean
}

const WITHOUT_JOB: ReadonlyArray<TaskStep | "unsure"> = ["land", "propose", "follow", "tidy", "halt"]
const needsJob = (step: TaskStep | "unsure"): boolean => !WITHOUT_JOB.includes(step)
const costsMoney = (step: TaskStep): boolean => needsJob(step) && step !== "examine"

/** A task takes one of the jobs while an agent works for it, and none while it waits: for the line, a forge, a reset or a person. */
export const schedule = (situation: Situation): Plan => {
  const { machine, underWay, jobs, room, isSpent, settings, outages } = situation
  const tasks = situation.seen.map((seen) => {
    const { task, worker } = seen
    const current = underWay.get(task.id)
    const { facts, step }: Assessment = task.holder === machine ? assess(seen, situation) : {}
    const state = task.holder === machine ? (facts?.state ?? task.state) : undefined
    const due = task.leftovers.some(({ holder }) => holder === machine) ? "tidy" : step
    const isInTurn = state === "running" && worker !== undefined && (step === undefined || step === "halt")
    return {
      seen,
      awaitsForge: isInTurn && isProposed(seen),
      hasJob: (isInTurn && !isProposed(seen)) || (current !== undefined && needsJob(current)),
      isStarting: task.holder === machine && state !== "failed" && task.work?.worker === undefined,
      isLimited: state === "limited" && !isSpent,
      step: current !== undefined || (isSpent && due !== undefined && costsMoney(due)) ? undefined : due,
      wantsJob: step !== undefined && needsJob(step),
    }
  })
  let free = jobs - tasks.filter(({ hasJob }) => hasJob).length
  const steps = tasks.flatMap(({ seen, step }) =>
    step !== undefined && (!needsJob(step) || free-- > 0) ? [[seen, step] as const] : [],
  )
  // One that is only closing its reviewer goes on in a moment, ahead of new ones.
  const spoken = tasks.filter(
    ({ hasJob, wantsJob, step }) => !hasJob && wantsJob && (step === undefined || step === "tidy"),
  )
  const starting = tasks.filter(({ isStarting }) => isStarting)
  // What keeps one task from starting, such as a remote that is away, would keep the next.
  const isHeldUp = isSpent || starting.some(({ isLimited }) => isLimited)
  return {
    steps,
    take: isHeldUp ? 0 : Math.max(0, Math.min(free - spoken.length, room - starting.length)),
    exceptAgents: [...outages.keys()].filter((agent) => agentFor(agent, settings.fallback, outages) === undefined),
    isMoving:
      underWay.size + steps.length > 0 ||
      tasks.some(({ hasJob, isLimited, awaitsForge }) => hasJob || isLimited || (awaitsForge && !isSpent)),
  }
}
