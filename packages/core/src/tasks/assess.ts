import { advise, dollars, type Reply, type SettingsValues, type Worker, type WorkerRecord } from "@muster/contracts"
import type { Standing } from "../merging/standing.ts"
import { isoTime } from "../time.ts"
import { isGoingOn } from "../workers/messages/queue.ts"
import { resetOf } from "../workers/messages/step.ts"
import { goOn, NUDGE, STALLED } from "./briefing.ts"
import { isUncounted, spentOf } from "./cost.ts"
import {
  becomes,
  type Changes,
  isFinished,
  merged,
  resting,
  type TaskRecord,
  telling,
  toGoOn,
  toRetry,
  type Trouble,
  type Work,
} from "./record.ts"
import {
  agentFor,
  hasPassed,
  isAlike,
  outageInWords,
  type Outages,
  pauseAfter,
  troubleAfter,
  waitOut,
} from "./trouble.ts"
import { readVerdict } from "./verdict.ts"

/** What is true of one task, and its next step. Each step is safe to repeat. */

export type TaskStep =
  /** Give it a worker, from the target as it is now. */
  | "start"
  /** Count another attempt for a task that `retry` queued, in the worker that it has. */
  | "reopen"
  /** Give its worktree to a new worker: another agent's, or a fresh session of the same. */
  | "replace"
  /** Start its worker's agent again, in the same conversation. */
  | "resume"
  /** Send the message that is noted for its worker. */
  | "tell"
  /** Have its worker go on after a usage limit. */
  | "continue"
  /** Interrupt its worker's turn, for the reason that is noted. */
  | "halt"
  /** The stages of finished work, in `way.ts`. */
  | "examine"
  | "review"
  | "land"
  | "propose"
  | "follow"
  /** Close the workers that it no longer needs. */
  | "tidy"

/** What this machine sees of a task that it holds. */
export interface Sighting {
  readonly task: TaskRecord
  /** Its worker, if that is open, and how the worker's last turn ended. */
  readonly worker?: Worker | undefined
  readonly record?: WorkerRecord | undefined
  readonly reply?: Reply | undefined
  /** How long its turn has been running. */
  readonly busyMs?: number | undefined
  /** Known when its worker is gone, or its target has moved. */
  readonly standing?: Standing | undefined
  /** Where its target is, if that has moved, or the mark of the tasks that it is stacked on. */
  readonly onto?: string | undefined
}

export interface Moment {
  readonly now: number
  /** When the run began. Each run tries once more what is blocked. Without a run nothing is tried. */
  readonly since?: number | undefined
  readonly isShared: boolean
  readonly settings: SettingsValues["tasks"]
  readonly outages: Outages
  /** The run's budget is spent: turns are interrupted, and none begins. */
  readonly isSpent?: boolean | undefined
}

export interface Assessment {
  readonly facts?: Changes
  readonly step?: TaskStep | undefined
}

/** An agent that dies this often in one attempt is being killed by its task. */
const MAX_CRASHES = 10
const MAX_NUDGES = 2
/** A task that fills this many contexts is too large for one agent. */
const MAX_SESSIONS = 5
/** A merge that the person's own edit blocks may go through once they have saved or stashed it. */
const BLOCKED_PAUSE_MS = 10 * 60_000
/** A terminal may be slow to answer for a while. After this long, a worker that gives no signal needs a person. */
const UNKNOWN_MS = 10 * 60_000
/** Of a step that meets a passing fault. With pauses from a second on, they take an hour. */
export const SETBACKS = { first: 1000, most: 20 }
const LAST_WORDS = 600

/** A task with its open worker. */
interface Case extends Sighting {
  readonly worker: Worker
  readonly work: Work
  /** The turn that ended last. */
  readonly turn: string
}

const running = (step?: TaskStep, detail: string | null = null): Assessment => ({
  facts: becomes("running", { detail }),
  step,
})
const failed = (task: TaskRecord, error: string): Assessment => ({
  facts: becomes("failed", { error, advice: [toRetry(task)] }),
})
const withWork = ({ facts, step }: Assessment, work: Partial<Work>): Assessment => ({
  facts: { ...facts, work: { ...work, ...facts?.work } },
  step,
})

const waitsForPerson = ({ worker, turn }: Case, { now }: Moment, detail: string): Assessment =>
  withWork(
    { facts: resting({ because: "person", detail, advice: [toGoOn(worker)], turn, at: now }) },
    { trouble: undefined },
  )

const hasOutgoing = ({ work: { outgoing }, turn }: Case): boolean => outgoing?.turn === turn || outgoing?.turn === ""

const tells = ({ work, turn }: Case, text: string, more: Partial<Work> = {}): Assessment =>
  withWork(running("tell"), { ...more, ...telling(work, turn, text) })

const replaces = (agent: string, why: string): Assessment => withWork(running("replace", why), { heir: { agent, why } })

const whySpent = ({ task, worker: { budgetUsd } }: Case): string | undefined => {
  if (budgetUsd === undefined) return undefined
  if (isUncounted(task)) return "Its budget can't be kept, as its agent doesn't report what it uses. Its work is kept."
  return spentOf(task) >= budgetUsd ? `Its budget of ${dollars(budgetUsd)} is spent, and its work is kept.` : undefined
}

const outOfBudget = ({ worker, turn }: Case, { now }: Moment, detail: string): Assessment => {
  const raise = advise("send", worker, { args: ["MESSAGE"], options: { budget: "DOLLARS" }, to: "set another budget" })
  return { facts: resting({ because: "person", detail, advice: [raise], turn, at: now }) }
}

/** Trouble that is no fault of the task's costs it no attempt. It moves on to another agent, or waits. */
const outlast = (seen: Case, moment: Moment, trouble: Trouble): Assessment => {
  const { task, work, worker } = seen
  const { now, since = 0, settings, outages } = moment
  const { facts, isDue } = waitOut(trouble, { now, since })
  if (moment.since === undefined) return { facts }
  const isOut = trouble.cause !== "passing" || facts.state === "waiting"
  const wanted = work.stage ? (task.reviewer ?? settings.reviewer ?? task.agent) : task.agent
  const other = isOut ? agentFor(wanted, settings.fallback, new Map([...outages, [trouble.agent, trouble]])) : undefined
  if (other === undefined && !isDue && !work.isRetried) return { facts }
  if (work.stage) return { facts, step: "review" }
  if (other !== undefined) return replaces(other, outageInWords(trouble))
  if (worker.state === "stopped") return { facts, step: "resume" }
  return worker.limit ? { facts, step: "continue" } : tells(seen, goOn(task))
}

const whenFailed = (seen: Case, moment: Moment, text: string): Assessment => {
  const { task, work, worker, record, turn } = seen
  const { agent, cause = worker.limit ? "limit" : "other" } = worker
  const until = record?.limit ? resetOf(record.limit) : undefined
  const noted =
    work.trouble?.turn === turn
      ? work.trouble
      : troubleAfter(work.trouble, { agent, cause, text: text.slice(0, LAST_WORDS), turn, at: moment.now, until })
  const outage = moment.outages.get(agent)
  const trouble =
    noted.cause === "other" && outage?.cause === "streak" && isAlike(outage, noted)
      ? { ...noted, cause: outage.cause }
      : noted
  const next =
    trouble.cause === "context" && (work.sessions ?? 1) < MAX_SESSIONS
      ? replaces(agent, "Its context was full.")
      : trouble.cause === "context" || trouble.cause === "refusal" || trouble.cause === "other"
        ? failed(task, `Its turn failed: ${text}`)
        : outlast(seen, moment, trouble)
  return withWork(next, { trouble, stage: undefined })
}

const whenHalted = (seen: Case, moment: Moment, why: NonNullable<Work["halted"]>["why"]): Assessment => {
  const { task, work } = seen
  if (why === "long")
    return waitsForPerson(
      seen,
      moment,
      `Its turn was interrupted after ${moment.settings.turn_minutes} min (tasks.turn_minutes). Its work is kept.`,
    )
  if (why === "budget") return tells(seen, goOn(task))
  if (!work.stalls) return tells(seen, goOn(task, STALLED), { stalls: 1 })
  return waitsForPerson(
    seen,
    moment,
    "Its agent has twice given no sign of life, and was interrupted. Its work is kept.",
  )
}

const whenCompleted = (seen: Case, moment: Moment, text: string): Assessment => {
  const { task, work, turn } = seen
  const { stage, trouble, nudges = 0 } = work
  if (stage?.turn === turn && stage.next !== "review")
    return task.pr ? running("propose", "It is being pushed.") : running("land", "It is in the line.")
  if (stage?.turn === turn) {
    const spent = whySpent(seen)
    if (spent !== undefined) return outOfBudget(seen, moment, `${spent} It has not been reviewed.`)
    return trouble ? outlast(seen, moment, trouble) : running("review", "It is being reviewed.")
  }
  const verdict = readVerdict(text)
  const words = verdict.summary.slice(-LAST_WORDS)
  const next =
    verdict.said === "completed"
      ? running("examine", "Its work is being examined.")
      : verdict.said === "blocked"
        ? waitsForPerson(seen, moment, `Its agent is blocked: ${verdict.reason}\n${words}`.trim())
        : nudges < MAX_NUDGES
          ? tells(seen, NUDGE, { nudges: nudges + 1 })
          : waitsForPerson(
              seen,
              moment,
              `Its agent stopped without saying that it is done. It said: ${words || "nothing"}`,
            )
  return withWork(next, { trouble: undefined, stage: undefined })
}

const whenIdle = (seen: Case, moment: Moment): Assessment => {
  const { task, work, worker, reply, turn } = seen
  if (worker.queued.some(({ held }) => held)) {
    const advice = [advise("resume", worker, { to: "send them" })]
    return { facts: becomes("waiting", { detail: "Its worker has messages that are held.", advice }) }
  }
  if (worker.queued.length > 0) return running()
  const spent = whySpent(seen)
  const wantsTurn = hasOutgoing(seen)
  if (spent !== undefined && (wantsTurn || reply?.outcome !== "completed")) return outOfBudget(seen, moment, spent)
  if (wantsTurn) return running("tell", task.state === "running" ? task.detail : null)
  if (reply?.outcome === "completed") return whenCompleted(seen, moment, reply.text)
  if (work.halted?.turn === turn) return whenHalted(seen, moment, work.halted.why)
  if (reply === undefined) return failed(task, "Its prompt never reached the agent.")
  if (reply.outcome === "interrupted") return waitsForPerson(seen, moment, "Its turn was interrupted.")
  if (!reply.cutOff) return whenFailed(seen, moment, reply.text)
  if (work.cutOffs < MAX_CRASHES) return tells(seen, goOn(task), { cutOffs: work.cutOffs + 1 })
  return failed(task, `Its turn failed: ${reply.text}`)
}

const whenBusy = (seen: Case, moment: Moment): Assessment => {
  const { work, worker, record, busyMs = 0 } = seen
  const isLong = busyMs > moment.settings.turn_minutes * 60_000
  const why = moment.isSpent || whySpent(seen) ? "budget" : worker.stuck ? "stall" : isLong ? "long" : undefined
  const turn = record?.open_turn
  if (why !== undefined && turn && moment.since !== undefined)
    return withWork(running("halt"), { halted: { why, turn } })
  return running(undefined, work.handedBack ? `It is mending ${work.handedBack.what}.` : null)
}

const withWorker = (seen: Case, moment: Moment): Assessment => {
  const { task, work, worker } = seen
  if (worker.limit && (worker.state === "stopped" || (worker.state === "idle" && !isGoingOn(worker))))
    return hasOutgoing(seen) && worker.state === "idle"
      ? running("tell")
      : whenFailed(seen, moment, worker.lastError ?? "")
  switch (worker.state) {
    case "idle":
      return whenIdle(seen, moment)
    case "waiting":
      return {
        facts: becomes("waiting", {
          detail: `It asks: ${worker.waitingFor?.summary ?? "something"}`,
          advice: worker.advice,
        }),
      }
    case "stopped":
      return work.resumes < MAX_CRASHES
        ? running("resume", "Its agent has stopped.")
        : failed(task, `Its agent stopped ${MAX_CRASHES + 1} times. ${worker.lastError ?? ""}`.trim())
    case "unknown": {
      const detail = `Its worker's state is unknown: ${worker.evidence.detail}`
      const isLong = moment.now - Date.parse(worker.lastActivityAt) > UNKNOWN_MS
      return isLong
        ? { facts: becomes("waiting", { detail, advice: [advise("status", worker)] }) }
        : running(undefined, detail)
    }
    default:
      return whenBusy(seen, moment)
  }
}

/** It rests until its worker has another turn. What is only blocked is tried again by itself. */
const isAtRest = ({ work: { rest }, worker, turn, onto }: Case, { now, since }: Moment): boolean => {
  const { state, stateSince, queued, cutOff } = worker
  // 0.2.0 named a turn by the time of its end.
  const isOld = /^\d{4}-\d\d-\d\dT/.test(rest?.turn ?? "")
  const isAsLeft =
    state === "stopped"
      ? !cutOff && (rest?.turn === turn || isOld)
      : state === "idle" && (rest?.turn === turn || rest?.turn === stateSince)
  if (rest === undefined || queued.length > 0 || !isAsLeft) return false
  if (since === undefined || (rest.because !== "blocked" && rest.onto === undefined)) return true
  const isOver =
    rest.because === "blocked" ? hasPassed(rest.at, BLOCKED_PAUSE_MS, now) : onto !== undefined && onto !== rest.onto
  return !isOver && (rest.at >= since || rest.because === "stacked")
}

/** Its pull request has the work of its last turn, so its agent isn't needed, and is not started again. */
export const isProposed = ({ task: { work }, worker, record }: Sighting): boolean =>
  work?.stage?.next === "follow" &&
  work.stage.turn === (record?.last_turn ?? "") &&
  worker?.queued.length === 0 &&
  (worker.state === "idle" || (worker.state === "stopped" && !worker.cutOff))

const withoutWorker = ({ task, standing }: Sighting, work: Work, { isShared }: Moment): Assessment => {
  if (standing === undefined) return {}
  const { landing, isEmpty } = standing
  if (landing !== undefined) {
    const where =
      landing.into === task.into && (isShared || task.pr)
        ? `${task.into} here, which isn't pushed`
        : `${landing.into}, not ${task.into}`
    return {
      facts: becomes("waiting", {
        detail: `Its work was merged into ${where}. It counts once ${task.into} holds it.`,
        advice: [toRetry(task)],
      }),
    }
  }
  // To close a worker that changed nothing is the person's word that nothing was needed.
  if (isEmpty && task.state === "review" && work.rest?.because === "empty")
    return { facts: merged(task, { commit: null, base: null }) }
  const kept = work.worker?.branch && !isEmpty ? ` What it did is kept, on the branch ${work.worker.branch}.` : ""
  return task.state === "failed" ? {} : failed(task, `Its worker was closed before its work was merged.${kept}`)
}

/** Only what git has told. The rest is left to the run that is at work. */
export const assessLanding = (seen: Sighting, moment: Moment): Assessment => {
  const { task, worker, standing } = seen
  const { landing, isDirty } = standing ?? {}
  if (isFinished(task) || !task.work?.worker) return {}
  if (landing && landing.into === task.into && (landing.push || !(moment.isShared || task.pr)) && !isDirty)
    return { facts: merged(task, landing) }
  return worker === undefined && !task.work.isRetried && !task.work.heir ? withoutWorker(seen, task.work, moment) : {}
}

/** Undefined once it is time to try the step again. */
const whenSetBack = ({ task }: Sighting, { now, since }: Moment): Assessment | undefined => {
  if (task.setback === undefined) return undefined
  const { at, tries, why, advice, until = at } = task.setback
  if (tries >= SETBACKS.most) {
    const isDue = since !== undefined && (at < since || hasPassed(at, BLOCKED_PAUSE_MS, now))
    return isDue ? undefined : { facts: becomes("waiting", { detail: why, advice: advice ?? [toRetry(task)] }) }
  }
  const pause = Math.max(pauseAfter(tries, SETBACKS.first), until - at)
  if (since !== undefined && hasPassed(at, pause, now)) return undefined
  return { facts: becomes("limited", { detail: `It is tried again: ${why}`, resetsAt: isoTime(at + pause) }) }
}

export const assess = (seen: Sighting, moment: Moment): Assessment => {
  const { task, worker, record } = seen
  const { work, state } = task
  const landing = assessLanding(seen, moment)
  if (isFinished(task) || landing.facts !== undefined) return landing
  if (state === "queued") return { step: "reopen" }
  const outage = work?.trouble && moment.outages.get(work.trouble.agent)
  const wasBlamedWrongly =
    outage?.cause === "streak" && work?.trouble?.cause === "other" && isAlike(outage, work.trouble)
  if (state === "failed" && !wasBlamedWrongly) return {}
  const setBack = whenSetBack(seen, moment)
  if (setBack !== undefined) return setBack
  if (work?.worker === undefined || (worker === undefined && work.isRetried)) return running("start")
  if (work.heir !== undefined) return running("replace", work.heir.why)
  if (worker === undefined) return {}
  const whole: Case = { ...seen, worker, work, turn: record?.last_turn ?? "" }
  if (work.rest !== undefined && isAtRest(whole, moment)) return { facts: resting(work.rest) }
  if (work.proposal !== undefined && isProposed(seen)) {
    const { state, detail, isDue } = work.proposal
    return withWork(isDue ? running("follow", detail) : { facts: becomes(state, { detail }) }, { rest: undefined })
  }
  const next = withWorker(whole, moment)
  return work.rest === undefined
    ? next
    : { ...next, facts: { held: undefined, ...withWork(next, { rest: undefined }).facts } }
}
