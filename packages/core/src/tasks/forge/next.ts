import type { FailedJob, Feedback, Obstacle, PullRequestState } from "../../forge/Forge.ts"
import { someOf } from "../../someOf.ts"
import type { Proposal, TaskRecord } from "../record.ts"

/** What an open pull request needs next, and how its task stands until then. */

/** `running` waits for the forge, `review` for a person's word, and `waiting` for a person to put something right. */
export type Wait = Pick<Proposal, "state" | "detail">

export type Action =
  /** Git is to confirm it, since a forge lags behind a push. Then the work is examined again. */
  | { readonly do: "catch up"; readonly with: "branch" | "conflict" | "target" }
  | { readonly do: "mend"; readonly jobs: ReadonlyArray<FailedJob>; readonly comments: ReadonlyArray<Feedback> }
  | { readonly do: "merge" }

/** A check that never starts is pending for good. A run stays for the forge no longer than this. */
const PATIENCE_MINUTES = 120

const FOR_A_PERSON: Partial<Record<Obstacle, string>> = {
  changes: "needs the reviewer who asked for changes to look again",
  approval: "needs an approval",
  draft: "is a draft",
  rules: "needs someone whom the repository's rules let merge it",
}

export const waitFor = (state: Wait["state"], { url }: { readonly url: string }, what: string): Wait => ({
  state,
  detail: `Its pull request ${what}: ${url}`,
})

const namesOf = (jobs: ReadonlyArray<FailedJob>): string => someOf(jobs.map(({ name }) => name))

export const nextFor = (
  { autoMerge, into, work }: TaskRecord,
  proposal: Proposal,
  pull: PullRequestState,
  handBacks: number,
): Action | Wait => {
  const { head, obstacles, failures } = pull
  const has = (obstacle: Obstacle): boolean => obstacles.includes(obstacle)
  if (pull.base !== into) return waitFor("waiting", pull, `is for ${pull.base} now, not ${into}`)
  if (head !== proposal.commit) return { do: "catch up", with: "branch" }
  if (pull.state === "queued") return waitFor("running", pull, "is in the forge's queue")

  const own = failures.filter(({ onTarget }) => onTarget === "passed" || onTarget === "absent")
  if (own.length > 0 && proposal.excused === head) return { do: "catch up", with: "target" }
  const jobs = proposal.blamed === head ? [] : own
  const comments = pull.comments.filter(({ id }) => !proposal.heard.includes(id))
  if (jobs.length + comments.length > 0) {
    if ((work?.handBacks ?? 0) < handBacks) return { do: "mend", jobs, comments }
    const what = jobs.length > 0 ? `fails ${namesOf(jobs)}` : "has new comments"
    return waitFor("waiting", pull, `${what}, after ${handBacks} hand-backs`)
  }
  if (has("conflict")) return { do: "catch up", with: "conflict" }
  if (own.length > 0) return waitFor("waiting", pull, `fails ${namesOf(own)}, and its agent changed nothing`)
  if (has("checks")) {
    const red = failures.filter(({ onTarget }) => onTarget === "failed")
    const besides = red.length === 0 ? "" : `, of which ${namesOf(red)} fails on ${into} too`
    return waitFor("running", pull, `waits for its checks${besides}`)
  }
  if (has("unknown")) return waitFor("running", pull, "waits for the forge")
  if (has("behind")) return { do: "catch up", with: "target" }
  if (has("dequeued")) return waitFor("waiting", pull, "was taken out of the forge's queue")
  const needs = obstacles.flatMap((obstacle) => FOR_A_PERSON[obstacle] ?? [])
  if (needs.length > 0) return waitFor("review", pull, needs.join(", and "))
  return autoMerge ? { do: "merge" } : waitFor("review", pull, "is ready to merge")
}

/** The proposal as it waits. */
export const waiting = (proposal: Proposal, { state, detail }: Wait, now: number): Proposal => {
  const since = detail === proposal.detail ? proposal.since : now
  const isLong = state === "running" && now - since > PATIENCE_MINUTES * 60_000
  return { ...proposal, state: isLong ? "waiting" : state, detail, since, isDue: false }
}

/** The proposal after a reading of its pull request. */
export const afterReading = (
  proposal: Proposal,
  pull: PullRequestState,
  next: Action | Wait,
  now: number,
): Proposal => {
  const isExcused = pull.failures.some(({ onTarget }) => onTarget === "failed")
  const noted = { ...proposal, excused: isExcused && !("do" in next) ? pull.head : proposal.excused }
  return "do" in next ? { ...noted, isDue: true } : waiting(noted, next, now)
}
