import type { ForgeCall, Obstacle } from "@muster/core/forge/Forge"
import type { ForgeDriver, RawFeedback, RawPullRequest } from "@muster/core/forge/ForgeDriver"
import { Effect, Schema } from "effect"
import { listOf, Time } from "../api.ts"
import type { Connection } from "../connection.ts"
import { CHECKED, Checked, checksOf } from "./checks.ts"
import { COMMENT, Comment, commentOf } from "./comments.ts"
import { batched, inRepository, list, whole } from "./graph.ts"

const Stated = Schema.Struct({ ...Comment.fields, state: Schema.String })
const Line = Schema.NullOr(Schema.Int)

const comments = list(["PullRequest", "comments"], COMMENT, Comment)
const reviews = list(["PullRequest", "reviews"], `${COMMENT} state`, Stated)
const threadStates = list(["PullRequest", "reviewThreads"], "isResolved", Schema.Struct({ isResolved: Schema.Boolean }))
const replies = list(["PullRequestReviewThread", "comments"], `${COMMENT} state`, Stated)
const threads = list(
  ["PullRequest", "reviewThreads"],
  `id isResolved path line originalLine ${replies.select()}`,
  Schema.Struct({
    id: Schema.String,
    isResolved: Schema.Boolean,
    path: Schema.String,
    line: Line,
    originalLine: Line,
    comments: replies.page,
  }),
)

const QUEUE_EVENTS =
  "ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT, PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT"

const PULL = `id number state isDraft headRefOid baseRefName updatedAt mergeCommit { oid }
  mergeable mergeStateStatus reviewDecision isMergeQueueEnabled isInMergeQueue
  ${CHECKED} checked: statusCheckRollup { commit { oid } }
  timelineItems(last: 1 itemTypes: [${QUEUE_EVENTS}]) {
    nodes { ... on RemovedFromMergeQueueEvent { beforeCommit { ${CHECKED} } } }
  }
  ${comments.select()} ${reviews.select()} ${threadStates.select()}`

const Pull = Schema.Struct({
  id: Schema.String,
  number: Schema.Int,
  state: Schema.String,
  isDraft: Schema.Boolean,
  headRefOid: Schema.String,
  baseRefName: Schema.String,
  updatedAt: Time,
  mergeCommit: Schema.NullOr(Schema.Struct({ oid: Schema.String })),
  mergeable: Schema.String,
  mergeStateStatus: Schema.String,
  reviewDecision: Schema.NullOr(Schema.String),
  isMergeQueueEnabled: Schema.Boolean,
  isInMergeQueue: Schema.Boolean,
  ...Checked.fields,
  checked: Schema.NullOr(Schema.Struct({ commit: Schema.Struct({ oid: Schema.String }) })),
  timelineItems: Schema.Struct({
    nodes: listOf(Schema.Struct({ beforeCommit: Schema.optional(Schema.NullOr(Checked)) })),
  }),
  comments: comments.page,
  reviews: reviews.page,
  reviewThreads: threadStates.page,
})
type Pull = typeof Pull.Type

const VERDICTS: Readonly<Record<string, RawFeedback["verdict"]>> = { APPROVED: "approve", CHANGES_REQUESTED: "changes" }
const CLEAR = ["CLEAN", "HAS_HOOKS", "UNSTABLE"]

/** The commit that the queue tried, if the last that happened is that it was taken out. */
const droppedAt = ({ timelineItems }: Pull): typeof Checked.Type | null | undefined =>
  timelineItems.nodes[0]?.beforeCommit

/** Its checks are those of an earlier head. */
const isStale = ({ checked, headRefOid }: Pull): boolean => checked !== null && checked.commit.oid !== headRefOid

/** `mergeStateStatus` takes no account of the viewer's right to override. A queue brings a branch up to date itself. */
const obstaclesOf = (pull: Pull, mayMerge: boolean): ReadonlyArray<Obstacle> => {
  const { mergeable, mergeStateStatus: status, reviewDecision, isMergeQueueEnabled: hasQueue } = pull
  const holds: ReadonlyArray<readonly [Obstacle, boolean]> = [
    ["conflict", mergeable === "CONFLICTING" || status === "DIRTY"],
    ["behind", status === "BEHIND" && !hasQueue],
    ["changes", reviewDecision === "CHANGES_REQUESTED"],
    ["approval", reviewDecision === "REVIEW_REQUIRED"],
    ["draft", pull.isDraft],
    ["dequeued", droppedAt(pull) !== undefined],
    ["rules", !mayMerge || (!CLEAR.includes(status) && !hasQueue)],
    ["unknown", mergeable === "UNKNOWN" || status === "UNKNOWN" || isStale(pull)],
  ]
  return holds.filter(([, isSo]) => isSo).map(([obstacle]) => obstacle)
}

export const makeReadPullRequests = (github: Connection): ForgeDriver["pullRequests"] => {
  /** The threads' comments cost a point for each pull request, so they are read again only at a sign of change. */
  const kept = new Map<number, { readonly signs: string; readonly lines: ReadonlyArray<RawFeedback> }>()

  const readLines = Effect.fnUntraced(function* ({ id, number }: Pull) {
    const shape = Schema.Struct({ pullRequest: Schema.Struct({ reviewThreads: threads.page }) })
    const { pullRequest } = yield* inRepository(github, `pullRequest(number: ${number}) { ${threads.select()} }`, shape)
    const lines: Array<RawFeedback> = []
    for (const thread of yield* whole(github, id, threads, pullRequest.reviewThreads)) {
      if (thread.isResolved) continue
      const place = { file: thread.path, line: thread.line ?? thread.originalLine ?? undefined }
      for (const reply of yield* whole(github, thread.id, replies, thread.comments))
        if (reply.state !== "PENDING") lines.push({ ...commentOf(reply), ...place, id: `line-${reply.fullDatabaseId}` })
    }
    return lines
  })

  const feedbackOf = Effect.fnUntraced(function* (pull: Pull) {
    const all = yield* whole(github, pull.id, reviews, pull.reviews)
    const states = yield* whole(github, pull.id, threadStates, pull.reviewThreads)
    // Each new comment in a thread comes with a review of its own.
    const signs = JSON.stringify([
      pull.updatedAt,
      states,
      all.map(({ fullDatabaseId, state }) => fullDatabaseId + state),
    ])
    const earlier = kept.get(pull.number)
    const isAllResolved = states.every(({ isResolved }) => isResolved)
    const lines = isAllResolved ? [] : earlier?.signs === signs ? earlier.lines : yield* readLines(pull)
    if (pull.state === "OPEN") kept.set(pull.number, { signs, lines })
    else kept.delete(pull.number)
    return [
      ...all
        .filter(({ state }) => state !== "PENDING" && state !== "DISMISSED")
        .map((one) => ({ ...commentOf(one), id: `review-${one.fullDatabaseId}`, verdict: VERDICTS[one.state] })),
      ...lines,
      ...(yield* whole(github, pull.id, comments, pull.comments)).map(commentOf),
    ]
  })

  const complete = (pull: Pull): ForgeCall<RawPullRequest> =>
    Effect.gen(function* () {
      const { number, state, headRefOid: head } = pull
      const inQueue = yield* checksOf(github, state === "OPEN" ? droppedAt(pull) : undefined)
      return {
        number,
        state: state === "MERGED" ? "merged" : state === "CLOSED" ? "closed" : pull.isInMergeQueue ? "queued" : "open",
        head,
        base: pull.baseRefName,
        mergeCommit: pull.mergeCommit?.oid ?? null,
        updatedAt: pull.updatedAt,
        checks: [
          ...(yield* checksOf(github, isStale(pull) ? undefined : pull)),
          ...inQueue.filter((check) => check.state === "failed"),
        ],
        feedback: yield* feedbackOf(pull),
        obstacles: obstaclesOf(pull, github.base.permissions?.push !== false),
      }
    })

  return (numbers) =>
    batched(github, numbers, (number) => `pullRequest(number: ${number}) { ${PULL} }`, Pull).pipe(
      Effect.flatMap(Effect.forEach(complete)),
    )
}
