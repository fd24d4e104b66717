import { Clock, Effect } from "effect"
import { Forge, type HostedRepository, type PullRequestState } from "../../forge/Forge.ts"
import type { Repo } from "../../merging/Branches.ts"
import type { Trouble } from "../../merging/handBack.ts"
import { copyRange } from "../../merging/own.ts"
import { requireTarget, type Source } from "../../merging/source.ts"
import { advance, change } from "../change.ts"
import { isFinished, type Proposal, type TaskRecord } from "../record.ts"
import { becomes, leaving, merged, toRetry } from "../transitions.ts"
import { targetOf } from "../targets.ts"
import { type Action, nextFor, type Wait, waitFor, waiting } from "./next.ts"
import { fetchHead } from "./propose.ts"

/** Acts on what has come of a task's pull request. */

const MOST_LOGS = 3

export const hasEnded = ({ state }: PullRequestState): boolean => state === "merged" || state === "closed"

/** The range that the forge's merge made, once the fetched target shows it. */
const landingOf = Effect.fnUntraced(function* (task: TaskRecord, repo: Repo, { head, mergeCommit }: PullRequestState) {
  const onto = yield* repo.tipOf(yield* targetOf(task), { fetch: true })
  if (onto === undefined || mergeCommit === null || (yield* repo.lacks(onto, [mergeCommit])).length > 0)
    return undefined
  if (mergeCommit !== head) return yield* copyRange(repo, head, mergeCommit)
  return { commit: head, base: (yield* repo.mergeBase(head, task.work?.offer?.onto ?? `${head}~1`)) ?? null }
})

/** Records that its pull request was merged or closed, by whomever. Gives the task as it is then. */
export const noteEnd = Effect.fnUntraced(function* (task: TaskRecord, repo: Repo, pull: PullRequestState) {
  const proposal = task.work?.proposal
  const isNews = proposal !== undefined && task.commit === null
  const landing = isNews && pull.state === "merged" ? yield* landingOf(task, repo, pull) : undefined
  const last = proposal?.commit ?? pull.head
  const isOvertaken = pull.head !== last && (yield* repo.lacks(last, [pull.head])).length === 0
  const now = yield* Clock.currentTimeMillis
  const changed = yield* change(task, (stored) =>
    Effect.sync(() => {
      if (stored.pullRequest?.number !== pull.number) return undefined
      const closed = { pullRequest: { ...stored.pullRequest, isOpen: false } }
      if (proposal === undefined || stored.work?.proposal === undefined || stored.commit !== null) return closed
      if (landing !== undefined) {
        const remarks = isOvertaken ? [`It was merged without its last commits, which stay on ${proposal.branch}.`] : []
        const work = isOvertaken ? { proposal: undefined } : {}
        return { ...closed, ...merged(stored, landing, remarks), work, leftovers: leaving(stored) }
      }
      if (isFinished(stored)) return closed
      // A mirror may lag behind the forge, so the next reading looks again.
      if (pull.state === "merged" && pull.base === task.into)
        return {
          work: { proposal: waiting(proposal, waitFor("running", pull, `is merged, but not on ${task.into}`), now) },
        }
      const what = pull.state === "merged" ? `was merged into ${pull.base}, not ${task.into}` : "was closed"
      const { detail } = waitFor("waiting", pull, what)
      return { ...closed, ...becomes("cancelled", { detail, advice: [toRetry(task)] }), leftovers: leaving(stored) }
    }),
  )
  return changed ?? task
})

/** Closes the pull request of an attempt that was given up, unless it has been merged. */
export const closeFor = Effect.fnUntraced(function* (task: TaskRecord, repo: Repo) {
  if (!task.pullRequest?.isOpen) return task
  const hosted = yield* (yield* Forge).open(repo.root, task.into)
  yield* hosted.closePullRequest(task.pullRequest.number)
  const [pull] = yield* hosted.pullRequests([task.pullRequest.number])
  if (pull !== undefined) return hasEnded(pull) ? yield* noteEnd(task, repo, pull) : task
  const gone = { pullRequest: { ...task.pullRequest, isOpen: false } }
  return (yield* change(task, () => Effect.succeed(gone))) ?? task
})

/** Whether git agrees that the pull request lacks something. */
const isConfirmed = Effect.fnUntraced(function* (
  source: Source,
  proposal: Proposal,
  what: Extract<Action, { do: "catch up" }>["with"],
) {
  const { repo } = source.branch
  const onto = yield* requireTarget(source)
  if (what === "conflict") return (yield* repo.trial(onto, proposal.commit)).conflicts.length > 0
  if (what === "target") return !(yield* repo.contains(proposal.commit, onto))
  const { head = proposal.commit } = yield* fetchHead(source, proposal.branch)
  return head !== proposal.commit
})

const troubleIn = Effect.fnUntraced(function* (hosted: HostedRepository, action: Extract<Action, { do: "mend" }>) {
  const jobs = yield* Effect.forEach(action.jobs, (job, at) =>
    Effect.map(at < MOST_LOGS ? hosted.logOf(job) : Effect.succeed(job.summary), (log) => ({ name: job.name, log })),
  )
  const trouble: Trouble = { cause: jobs.length > 0 ? "ci" : "comments", jobs, comments: action.comments }
  return trouble
})

/** What is to go back to the agent, and the proposal once it has. */
export interface Returned {
  readonly trouble: Trouble
  readonly detail: string
  readonly proposal: Proposal
}

/** Reads the pull request again, and does what is due. The caller holds the worktree's lock. */
export const actOnPullRequest = Effect.fnUntraced(function* (
  task: TaskRecord,
  source: Source,
  proposal: Proposal,
  handBacks: number,
) {
  const { repo } = source.branch
  const hosted = yield* (yield* Forge).open(repo.root, task.into)
  const wait = Effect.fnUntraced(function* (how: Wait, more: Partial<Proposal> = {}) {
    yield* advance(task, { work: { proposal: { ...waiting(proposal, how, yield* Clock.currentTimeMillis), ...more } } })
    return undefined
  })
  let [pull] = yield* hosted.pullRequests(task.pullRequest ? [task.pullRequest.number] : [])
  if (pull === undefined) return yield* wait({ state: "waiting", detail: "The forge no longer has its pull request." })
  let next = hasEnded(pull) ? undefined : nextFor(task, proposal, pull, handBacks)

  if (next && "do" in next && next.do === "merge") {
    const { message } = source
    // A cancel that comes after this closes the pull request, and learns there which was first.
    if (!(yield* advance(task, ({ issue }) => ({ issue: issue && { ...issue, isToClose: true } })))) return undefined
    const tried = yield* hosted.merge(pull.number, { head: proposal.commit, strategy: task.strategy, message })
    pull = tried.pullRequest
    next = hasEnded(pull) ? undefined : nextFor(task, proposal, pull, handBacks)
    if (next && "do" in next && next.do === "merge") next = { state: "running", detail: tried.refusal ?? "" }
  }
  if (next === undefined) return yield* Effect.as(noteEnd(task, repo, pull), undefined)
  if (!("do" in next)) return yield* wait(next)
  if (next.do === "mend") {
    const { jobs, comments } = next
    const heard = [...proposal.heard, ...comments.map(({ id }) => id)]
    const returned: Returned = {
      trouble: yield* troubleIn(hosted, next),
      detail: [...jobs.map(({ name }) => name), ...comments.map(({ body }) => body)].join("\n"),
      proposal: { ...proposal, heard, blamed: jobs.length > 0 ? pull.head : proposal.blamed, isDue: false },
    }
    return returned
  }
  if (next.do !== "catch up" || !(yield* isConfirmed(source, proposal, next.with)))
    return yield* wait(waitFor("running", pull, "waits for the forge"), { excused: undefined })
  const again = { ...proposal, isBehind: next.with !== "branch", isDue: false }
  return yield* Effect.as(advance(task, { work: { proposal: again, stage: undefined } }), undefined)
})
