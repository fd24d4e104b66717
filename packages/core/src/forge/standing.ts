import { Array } from "effect"
import type { FailedJob, Obstacle, PullRequestState } from "./Forge.ts"
import type { Precedent, RawCheck, RawFeedback, RawPullRequest, RawTarget } from "./ForgeDriver.ts"
import { type Access, discussionOf, isTrusted } from "./trust.ts"

/** Where a pull request stands, from what its forge said. */

/** The time that CI gets to announce itself after a push, where nothing else says that it will. */
const ANNOUNCING_MS = 60_000

/** Whether a head without checks is yet to get some. A job that ran only after earlier merges, such as a deployment, is no sign. */
export const expectsChecks = (
  { updatedAt }: RawPullRequest,
  target: RawTarget,
  precedents: ReadonlyArray<Precedent>,
  now: number,
): boolean =>
  now - updatedAt < ANNOUNCING_MS ||
  precedents.some(({ onHead }) => onHead) ||
  (target.checks.length > 0 && !precedents.some(({ onMerge }) => onMerge))

const onTarget = (check: RawCheck, target: RawTarget): FailedJob["onTarget"] => {
  const states = target.checks.filter(({ key }) => key === check.key).map(({ state }) => state)
  return (["failed", "pending", "passed"] as const).find((state) => states.includes(state)) ?? "absent"
}

/** An approval takes back its author's earlier requests for changes, and asks for nothing itself. */
const stillAsked = (feedback: ReadonlyArray<RawFeedback>): ReadonlyArray<RawFeedback> =>
  feedback
    .toSorted((one, other) => one.at - other.at)
    .filter(({ verdict, author, body }, index, all) =>
      verdict === "changes"
        ? !all.slice(index).some((later) => later.author === author && later.verdict === "approve")
        : verdict === undefined && body.trim() !== "",
    )

export const standingOf = (
  raw: RawPullRequest,
  target: RawTarget,
  isExpected: boolean,
  access: Access,
): Omit<PullRequestState, "url"> => {
  const { number, state, head, base, mergeCommit, checks } = raw
  const failed = checks.filter((check) => check.state === "failed")
  const isPending =
    checks.some((check) => check.state === "pending") ||
    target.required.some((pattern) => !checks.some(({ name }) => pattern.test(name))) ||
    (checks.length === 0 && isExpected)
  const isExcused = (check: RawCheck): boolean =>
    onTarget(check, target) === "failed" && !target.required.some((pattern) => pattern.test(check.name))
  const asked = stillAsked(raw.feedback)

  const found: Array<Obstacle> = [...raw.obstacles]
  if (isPending || !failed.every(isExcused)) found.push("checks")
  if (asked.some((one) => one.verdict === "changes" && isTrusted(one, access))) found.push("changes")
  const named = Array.dedupe(found.filter((obstacle) => obstacle !== "rules"))

  return {
    number,
    state,
    head,
    base,
    mergeCommit,
    checks: failed.length > 0 ? "failed" : isPending ? "pending" : checks.length > 0 ? "passed" : "none",
    failures: failed.map((check) => {
      const { name, summary, logId } = check
      return { name, summary, logId, onTarget: onTarget(check, target) }
    }),
    obstacles: state !== "open" ? [] : named.length > 0 ? named.toSorted() : Array.dedupe(found),
    ...discussionOf(asked, access, "", ({ id, author, body, verdict, file = null, line = null }) => ({
      id,
      author,
      body,
      requestsChanges: verdict === "changes",
      file,
      line,
    })),
  }
}
