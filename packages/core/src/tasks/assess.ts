import { isoTime } from "../time.ts"
import { isFinished, type Work } from "./record.ts"
import { becomes, merged, resting, toRetry } from "./transitions.ts"
import { hasPassed, isAlike, pauseAfter } from "./trouble.ts"
import type { Sighting, Moment, Assessment } from "./sighting.ts"
import { type Case, running, failed, withWork, withWorker } from "./turn.ts"

/** What is true of one task, and its next step. Each step is safe to repeat. */

/** A merge that the person's own edit blocks may go through once they have saved or stashed it. */
const BLOCKED_PAUSE_MS = 10 * 60_000
/** Of a step that meets a passing fault. With pauses from a second on, they take an hour. */
export const SETBACKS = { first: 1000, most: 20 }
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
