import type { Reply, Worker } from "@muster/contracts"
import { isoTime } from "../time.ts"
import { isGoingOn } from "../workers/messages/queue.ts"
import { CONTINUATION_MS } from "../workers/messages/step.ts"
import { commandFor, howToAnswer } from "../workers/refusals.ts"
import { becomes, isFinished, leaving, type TaskRecord, type Work } from "./record.ts"

/** What a task's state is, and what to do next. Each step is safe to repeat. */

export type Step =
  /** Give it a worker, from the target as it is now. */
  | "start"
  /** Count another attempt for a task that `retry` queued, in the worker that it has. */
  | "reopen"
  /** Start its worker's agent again, in the same conversation. */
  | "resume"
  /** Tell the worker to take up a turn that didn't end well. */
  | "continue"
  /** Commit its work, and merge that or put it up for review. */
  | "finish"
  /** Close the workers that it no longer needs. */
  | "tidy"

/** What this machine sees of a task that it holds. */
export interface Sighting {
  readonly task: TaskRecord
  /** Its worker, if that is open, and how the worker's last turn ended. */
  readonly worker?: Worker | undefined
  readonly reply?: Reply | undefined
  /** The run's budget is spent, so a merge hands nothing back to the worker. */
  readonly isSpent?: boolean | undefined
  /** The target holds its work, in this commit. */
  readonly landed?: { readonly commit: string | null } | undefined
}

export interface Moment {
  readonly now: number
  /** When the run began. Each run tries a blocked merge once more. */
  readonly since: number
  /** With `limits.auto_continue`, the watcher or the agent itself continues a limited worker, unless both fail to. */
  readonly autoContinue?: boolean
}

export interface Verdict {
  /** What is true of the task now. */
  readonly facts?: Partial<TaskRecord>
  readonly step?: Step
}

/** An agent that dies this often in one attempt is being killed by its task. */
export const MAX_CRASHES = 10
/** For a limit whose reset the agent didn't tell, and the longest pause for one that outlasts its reset. */
const LIMIT_PAUSE_MS = 15 * 60_000
/** A merge that was blocked runs the check again at each try. */
const BLOCKED_PAUSE_MS = 10 * 60_000

/** A terminal may be slow to answer for a while. After this long, a worker that gives no signal needs a person. */
const UNKNOWN_MS = 10 * 60_000

const retry = (task: TaskRecord): string => commandFor("task retry", task)

const failed = (error: string): Verdict => ({ facts: becomes("failed", { error }) })
const waiting = (detail: string): Verdict => ({ facts: becomes("waiting", { detail }) })
const running = (step?: Step, detail: string | null = null): Verdict => ({
  facts: becomes("running", { detail }),
  step,
})

const atWork = ({ isMerging, rest }: Work): Verdict =>
  running(undefined, isMerging && !rest ? "A conflict or a failed check was handed back to its worker." : null)

const whenLimited = (worker: Worker, resetsAt: string | null, work: Work, { now, autoContinue }: Moment): Verdict => {
  const pause = resetsAt === null ? LIMIT_PAUSE_MS : Math.min(1000 * 2 ** work.limits, LIMIT_PAUSE_MS)
  const due = Math.max(resetsAt === null ? 0 : Date.parse(resetsAt), Date.parse(worker.stateSince) + pause)
  const facts = becomes("limited", { resetsAt: isoTime(due) })
  if (now < due && !work.isRetried) return { facts }
  if (worker.state === "stopped") return { facts, step: "resume" }
  const isLeftToWatcher = autoContinue && !work.isRetried && now < due + CONTINUATION_MS
  return isLeftToWatcher ? { facts } : { facts, step: "continue" }
}

const whenIdle = ({ task, reply }: Sighting, worker: Worker, work: Work): Verdict => {
  if (worker.queued.length > 0) return atWork(work)
  if (reply?.outcome === "completed") return running("finish", work.isMerging ? "Merging and checking." : null)
  if (work.isRetried || (reply?.cutOff && work.cutOffs < MAX_CRASHES)) return running("continue")
  if (reply === undefined) return failed(`Its prompt never reached the agent. ${retry(task)} sends it again.`)
  return reply.outcome === "interrupted"
    ? waiting(`Its turn was interrupted. Run ${commandFor("send", worker, "MESSAGE")} or ${retry(task)}.`)
    : failed(`Its turn failed: ${reply.text}`)
}

/** Undefined if the task doesn't rest, or if its worker has had another turn since. */
const whenAtRest = (worker: Worker, { rest }: Work, { now, since }: Moment): Verdict | undefined => {
  const { state, stateSince, queued, cutOff } = worker
  const isAsLeft = state === "stopped" ? !cutOff : state === "idle" && stateSince === rest?.turn
  if (rest === undefined || queued.length > 0 || !isAsLeft) return undefined
  if (rest.because !== "blocked") return { facts: becomes("review", { detail: rest.detail }) }
  const isDue = rest.at < since || now - rest.at >= BLOCKED_PAUSE_MS
  return { ...waiting(rest.detail), ...(isDue && { step: state === "idle" ? "finish" : "resume" }) }
}

/** The state of one task that this machine holds, and its next step. */
export const assess = (seen: Sighting, moment: Moment): Verdict => {
  const { task, worker, landed } = seen
  const { work, state } = task
  if (isFinished(task)) return {}
  if (landed !== undefined) {
    // A run that was killed just after it moved the target has not closed the worker.
    const wasMerging = task.landings.some((commit) => commit === landed.commit)
    return { facts: { ...becomes("merged", landed), leftovers: wasMerging ? leaving(task) : task.leftovers } }
  }
  if (state === "queued") return { step: "reopen" }
  if (state === "failed") return {}
  if (work?.worker === undefined || (worker === undefined && work.isRetried)) return { step: "start" }
  if (worker === undefined) {
    const kept = work.worker.branch === null ? "" : ` What it did is kept, on the branch ${work.worker.branch}.`
    return failed(`Its worker was closed before its work was merged.${kept} ${retry(task)} starts afresh.`)
  }
  const atRest = whenAtRest(worker, work, moment)
  if (atRest !== undefined) return atRest
  if (worker.limit && (worker.state === "stopped" || (worker.state === "idle" && !isGoingOn(worker))))
    return whenLimited(worker, worker.limit.resetsAt, work, moment)
  switch (worker.state) {
    case "idle":
      return whenIdle(seen, worker, work)
    case "waiting":
      return waiting(`It asks: ${worker.waitingFor?.summary ?? "something"}\n${howToAnswer(worker)}`)
    case "stopped":
      return work.resumes < MAX_CRASHES
        ? running("resume", "Its agent has stopped.")
        : failed(`Its agent stopped ${MAX_CRASHES + 1} times. ${worker.lastError ?? ""}`.trim())
    case "unknown": {
      const detail = `Its worker's state is unknown: ${worker.evidence.detail}`
      return moment.now - Date.parse(worker.lastActivityAt) > UNKNOWN_MS ? waiting(detail) : running(undefined, detail)
    }
    default:
      return worker.stuck ? running(undefined, "Its worker has long been silent.") : atWork(work)
  }
}

export interface Situation extends Moment {
  readonly machine: string
  /** The tasks that this machine holds, or that have a leftover on it. */
  readonly seen: ReadonlyArray<Sighting>
  /** The ids of those for which a step is under way. */
  readonly underWay: ReadonlySet<string>
  readonly jobs: number
  /** How many more workers `max_workers` allows. */
  readonly room: number
  /** The run's budget is spent: what has been done is still merged, but no turn begins. */
  readonly isSpent?: boolean
}

export interface Plan {
  readonly steps: ReadonlyArray<readonly [Sighting, Step]>
  /** How many new tasks to take, and for which agents to take none. */
  readonly take: number
  readonly exceptAgents: ReadonlyArray<string>
  /** One of the tasks will move without a person. */
  readonly isMoving: boolean
}

/** A task takes one of the jobs while it runs or merges, and none while it is limited or waits for a person. */
export const schedule = (situation: Situation): Plan => {
  const { machine, underWay, jobs, room, isSpent } = situation
  const tasks = situation.seen.map((seen) => {
    const { task } = seen
    const isUnderWay = underWay.has(task.id)
    const { facts, step }: Verdict = task.holder === machine ? assess(seen, situation) : {}
    const state = task.holder === machine ? ((isUnderWay ? undefined : facts?.state) ?? task.state) : undefined
    const next = task.leftovers.some(({ holder }) => holder === machine) ? "tidy" : step
    if (isSpent && !isUnderWay && next !== undefined && next !== "finish" && next !== "tidy")
      return { seen, state: undefined, hasJob: false, isStarting: false, step: undefined }
    const hasJob = state === "running" || (isUnderWay && step !== undefined)
    return {
      seen: isSpent ? { ...seen, isSpent } : seen,
      state,
      hasJob,
      isStarting: step === "start",
      step: isUnderWay ? undefined : next,
    }
  })
  let free = jobs - tasks.filter(({ hasJob }) => hasJob).length
  const steps = tasks.flatMap(({ seen, step, hasJob }) =>
    step !== undefined && (hasJob || step === "tidy" || free-- > 0) ? [[seen, step] as const] : [],
  )
  const limited = tasks.filter(({ state }) => state === "limited" && !isSpent)
  return {
    steps,
    take: isSpent ? 0 : Math.max(0, Math.min(free, room - tasks.filter(({ isStarting }) => isStarting).length)),
    exceptAgents: [...new Set(limited.map(({ seen }) => seen.task.agent))],
    isMoving: underWay.size + steps.length + limited.length > 0 || tasks.some(({ hasJob }) => hasJob),
  }
}
