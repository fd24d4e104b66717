import { advise, dollars, type Worker } from "@muster/contracts"
import { isGoingOn } from "../workers/messages/queue.ts"
import { resetOf } from "../workers/messages/step.ts"
import { goOn, NUDGE, STALLED } from "./briefing.ts"
import { isUncounted, spentOf } from "./cost.ts"
import type { TaskRecord, Trouble, Work } from "./record.ts"
import { becomes, resting, telling, toGoOn, toRetry } from "./transitions.ts"
import { agentFor, isAlike, outageInWords, troubleAfter, waitOut } from "./trouble.ts"
import { readVerdict } from "./verdict.ts"
import type { TaskStep, Sighting, Moment, Assessment } from "./sighting.ts"

/** The next step of a task whose worker is open, by how that worker's turn stands or ended. */

/** An agent that dies this often in one attempt is being killed by its task. */
const MAX_CRASHES = 10
const MAX_NUDGES = 2
/** A task that fills this many contexts is too large for one agent. */
const MAX_SESSIONS = 5
/** A terminal may be slow to answer for a while. After this long, a worker that gives no signal needs a person. */
const UNKNOWN_MS = 10 * 60_000
const LAST_WORDS = 600

/** A task with its open worker. */
export interface Case extends Sighting {
  readonly worker: Worker
  readonly work: Work
  /** The turn that ended last. */
  readonly turn: string
}

export const running = (step?: TaskStep, detail: string | null = null): Assessment => ({
  facts: becomes("running", { detail }),
  step,
})
export const failed = (task: TaskRecord, error: string): Assessment => ({
  facts: becomes("failed", { error, advice: [toRetry(task)] }),
})
export const withWork = ({ facts, step }: Assessment, work: Partial<Work>): Assessment => ({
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

export const withWorker = (seen: Case, moment: Moment): Assessment => {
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
