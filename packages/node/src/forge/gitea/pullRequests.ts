import type { ForgeCall, Obstacle } from "@muster/core/forge/Forge"
import type { ForgeDriver, RawFeedback, RawPullRequest } from "@muster/core/forge/ForgeDriver"
import { elapsedMs } from "@muster/core/time"
import { Effect, Schema } from "effect"
import { complaintOf, listOf, Numbered, Time } from "../api.ts"
import { headOf } from "../connection.ts"
import { patternOf, readChecks } from "./checks.ts"
import {
  authorOf,
  Comment,
  commentOf,
  findNumbered,
  type Gitea,
  readComments,
  readEach,
  readPages,
  User,
  Written,
} from "./wire.ts"

const Side = Schema.Struct({
  /** The branch's name, even once it is deleted. */
  label: Schema.String,
  sha: Schema.String,
  repo: Schema.NullOr(Schema.Struct({ full_name: Schema.String })),
})

const Pull = Schema.Struct({
  ...Written.fields,
  number: Schema.Int,
  state: Schema.String,
  draft: Schema.Boolean,
  merged: Schema.Boolean,
  mergeable: Schema.Boolean,
  merge_base: Schema.String,
  merge_commit_sha: Schema.NullOr(Schema.String),
  updated_at: Time,
  head: Side,
  base: Side,
})
type Pull = typeof Pull.Type

const Review = Schema.Struct({
  ...Written.fields,
  id: Schema.Int,
  state: Schema.String,
  official: Schema.Boolean,
  dismissed: Schema.Boolean,
  comments_count: Schema.Int,
  submitted_at: Time,
})
type Review = typeof Review.Type

const LineComment = Schema.Struct({
  ...Comment.fields,
  path: Schema.String,
  position: Schema.Int,
  original_position: Schema.Int,
  resolver: Schema.NullOr(User),
})

const Branch = Schema.Struct({
  commit: Schema.Struct({ id: Schema.String }),
  required_approvals: Schema.Int,
  enable_status_check: Schema.Boolean,
  status_check_contexts: listOf(Schema.String),
  user_can_merge: Schema.Boolean,
})
type Branch = typeof Branch.Type

/** `mergeable` is false for a conflict, and also while Gitea looks for one after any push to either side. */
const LOOKING_MS = 3000
const PRECEDENTS = 5
const VERDICTS: Readonly<Record<string, RawFeedback["verdict"]>> = { APPROVED: "approve", REQUEST_CHANGES: "changes" }

const readFeedback = Effect.fnUntraced(function* (gitea: Gitea, number: number, reviews: ReadonlyArray<Review>) {
  const sent = reviews.filter(({ state }) => state !== "PENDING" && state !== "REQUEST_REVIEW")
  const lines = (yield* readEach(
    sent.filter(({ comments_count }) => comments_count > 0),
    ({ id }) => gitea.api.get(`${gitea.path}/pulls/${number}/reviews/${id}/comments`, listOf(LineComment)),
  )).flat()
  // Only a thread's first comment says that it is resolved.
  const threadOf = (one: typeof LineComment.Type): string => `${one.position} ${one.original_position} ${one.path}`
  const resolved = new Set(lines.filter(({ resolver }) => resolver !== null).map(threadOf))
  const feedback: ReadonlyArray<RawFeedback> = [
    ...sent
      .filter(({ dismissed }) => !dismissed)
      .map((review) => ({
        ...commentOf(gitea, { ...review, created_at: review.submitted_at }),
        id: `review-${review.id}`,
        verdict: VERDICTS[review.state],
      })),
    ...lines
      .filter((one) => !resolved.has(threadOf(one)))
      .map((one) => ({ ...commentOf(gitea, one), file: one.path, line: one.position || one.original_position })),
    ...(yield* readComments(gitea, number)),
  ]
  return feedback
})

export const makePullRequests = (
  gitea: Gitea,
): Pick<ForgeDriver, "candidates" | "create" | "pullRequests" | "targets" | "precedents" | "merge"> => {
  const { api, path } = gitea
  /** By number: since when it has been unmergeable with these two commits. */
  const unmergeable = new Map<number, { readonly commits: string; readonly since: number }>()
  /** Only administrators may read this rule. Others learn it from a refusal, which holds for those two commits. */
  const refusedAsBehind = new Map<number, string>()
  const commitsOf = ({ head, base }: Pull): string => `${head.sha} ${base.sha}`

  const readBranch = (name: string): ForgeCall<Branch | undefined> =>
    api.find(`${path}/branches/${encodeURIComponent(name)}`, Branch)

  const conflictOf = Effect.fnUntraced(function* (pull: Pull) {
    const [now, commits, seen] = [yield* elapsedMs, commitsOf(pull), unmergeable.get(pull.number)]
    const since = seen?.commits === commits ? seen.since : now
    unmergeable.set(pull.number, { commits, since })
    return pull.merge_base !== pull.base.sha && now - since >= LOOKING_MS ? "conflict" : "unknown"
  })

  const obstaclesOf = Effect.fnUntraced(function* (pull: Pull, reviews: ReadonlyArray<Review>, branch?: Branch) {
    const obstacles: Array<Obstacle> = []
    const approvals = reviews.filter(({ state, official, dismissed }) => state === "APPROVED" && official && !dismissed)
    if (pull.draft) obstacles.push("draft")
    else if (pull.mergeable) unmergeable.delete(pull.number)
    else obstacles.push(yield* conflictOf(pull))
    if (refusedAsBehind.get(pull.number) === commitsOf(pull)) obstacles.push("behind")
    if (approvals.length < (branch?.required_approvals ?? 0)) obstacles.push("approval")
    if (!branch?.user_can_merge) obstacles.push("rules")
    return obstacles
  })

  const readPull = Effect.fnUntraced(function* (number: number, branchOf: typeof readBranch) {
    const pull = yield* findNumbered(gitea, "pulls", number, Pull)
    if (pull === undefined) return undefined
    const isOpen = pull.state === "open"
    const reviews = yield* readPages(gitea, `${path}/pulls/${number}/reviews`, Review)
    const raw: RawPullRequest = {
      number,
      state: pull.merged ? "merged" : isOpen ? "open" : "closed",
      head: pull.head.sha,
      base: pull.base.label,
      mergeCommit: pull.merged ? pull.merge_commit_sha : null,
      updatedAt: pull.updated_at,
      checks: yield* readChecks(gitea, pull.head.sha),
      feedback: yield* readFeedback(gitea, number, reviews),
      obstacles: isOpen ? yield* obstaclesOf(pull, reviews, yield* branchOf(pull.base.label)) : [],
    }
    return raw
  })

  return {
    pullRequests: (numbers) =>
      Effect.flatMap(Effect.cachedFunction(readBranch), (branchOf) =>
        readEach(numbers, (number) => readPull(number, branchOf)),
      ),
    // No list can be had by its head, so the closed ones, which may be thousands, are read only if one is wanted.
    candidates: Effect.fnUntraced(function* (branch, base) {
      const between = `${encodeURIComponent(base)}/${encodeURIComponent(headOf(gitea, branch))}`
      const state = (yield* api.find(`${path}/pulls/${between}`, Pull))?.state === "closed" ? "all" : "open"
      return (yield* readPages(gitea, `${path}/pulls?state=${state}`, Pull))
        .filter(({ head }) => head.label === branch && head.repo?.full_name === gitea.pushedTo)
        .map((pull) => ({
          number: pull.number,
          isOpen: pull.state === "open",
          base: pull.base.label,
          author: authorOf(pull),
          isOwn: authorOf(pull) === gitea.self,
          body: pull.body,
        }))
    }),
    create: Effect.fnUntraced(function* ({ branch, base, title, body, draft }) {
      const fields = { head: headOf(gitea, branch), base, title: draft ? `WIP: ${title}` : title, body }
      return (yield* api.decode(Numbered, yield* api.call({ method: "POST", path: `${path}/pulls`, body: fields })))
        .number
    }),
    targets: (names) =>
      readEach(
        names,
        Effect.fnUntraced(function* (name) {
          const branch = yield* readBranch(name)
          if (branch === undefined) return undefined
          const { enable_status_check, status_check_contexts: globs } = branch
          const required = enable_status_check ? (globs.length > 0 ? globs : ["*"]) : []
          return { name, required: required.map(patternOf), checks: yield* readChecks(gitea, branch.commit.id) }
        }),
      ),
    precedents: Effect.fnUntraced(function* (branch) {
      const query = `state=closed&sort=recentupdate&limit=20&base_branch=${encodeURIComponent(branch)}`
      const closed = yield* api.get(`${path}/pulls?${query}`, listOf(Pull))
      const merged = closed.filter((pull) => pull.merged && pull.base.label === branch).slice(0, PRECEDENTS)
      const hasChecks = (commit: string | null): ForgeCall<boolean> =>
        commit ? Effect.map(readChecks(gitea, commit), ({ length }) => length > 0) : Effect.succeed(false)
      return yield* readEach(merged, ({ head, merge_commit_sha }) =>
        Effect.all({ onHead: hasChecks(head.sha), onMerge: hasChecks(merge_commit_sha) }),
      )
    }),
    // Without `force_merge`, the rules hold for an administrator too.
    merge: Effect.fnUntraced(function* (number, { head, strategy, title, body }) {
      const fields = { Do: strategy, head_commit_id: head, MergeTitleField: title, MergeMessageField: body }
      const request = { method: "POST", path: `${path}/pulls/${number}/merge`, body: fields } as const
      const reply = yield* api.call(request, [403, 405, 409])
      if (reply.status < 300) return undefined
      if (/is behind/.test(complaintOf(reply)))
        refusedAsBehind.set(number, commitsOf(yield* api.get(`${path}/pulls/${number}`, Pull)))
      return complaintOf(reply)
    }),
  }
}
