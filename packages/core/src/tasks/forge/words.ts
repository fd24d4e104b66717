import { Effect } from "effect"
import { Gatekeeper } from "../../gate/Gatekeeper.ts"
import type { Issue } from "../../forge/Forge.ts"
import { plain } from "../../merging/handBack.ts"
import { sourceOf } from "../../merging/source.ts"
import type { TaskRecord } from "../record.ts"

/** What an agent is given of an issue, and what muster posts. A forge is public, so no path or output goes there. */

const commentsIn = (comments: Issue["comments"]): ReadonlyArray<string> =>
  comments.map(({ author, body }) => `${author} commented:\n${body.trim()}`)

/** It never begins with the issue's own words, which an agent could take for a command such as `/clear`. */
export const promptFrom = ({ number, comments, leftOut }: Issue, title: string, body: string): string =>
  plain(
    [
      `Issue #${number}: ${title}`,
      body.trim() || [],
      leftOut > 0 ? `(${leftOut} comments are left out, for their length.)` : [],
      commentsIn(comments),
    ]
      .flat()
      .join("\n\n"),
  )

export const answerFrom = (comments: Issue["comments"]): string =>
  plain(["There is news on the task's issue.", ...commentsIn(comments)].join("\n\n"))

/** An agent's words, or undefined if they hold a secret. */
export const withoutSecret = Effect.fnUntraced(function* ({ work, into }: TaskRecord, text: string) {
  const source = work?.worker && (yield* sourceOf(work.worker.id, { into }))
  const found = yield* (yield* Gatekeeper).secretsIn({
    additions: [{ path: "(summary)", text }],
    copied: source ? yield* source.branch.copied : [],
    isPublic: () => Effect.succeed(false),
  })
  return found === undefined ? text : undefined
})

/** What its agent said, where a comment on the issue would be sent to it as the answer. */
export const questionOf = ({ state, work }: TaskRecord): string | undefined => {
  const { because, detail } = work?.rest ?? {}
  const isAtRest = (state === "waiting" && because === "person") || (state === "review" && because === "empty")
  return isAtRest && !work?.isGone ? detail : undefined
}

const standingOf = ({ state, into, commit, pullRequest, work }: TaskRecord): string => {
  if (state === "merged") return commit === null ? "It needed no change." : `It is merged into ${into}, as ${commit}.`
  if (state === "cancelled") return "It was cancelled."
  if (state === "failed") return "It has failed."
  if (state === "queued") return "It is queued."
  if (pullRequest?.isOpen && state === "review" && work?.stage?.next === "follow") return "It waits for a review."
  return state === "waiting" || state === "review" ? "It needs whoever runs muster." : "It is under way."
}

/** The one comment on a task's issue. `question` is as much of that as may be shown. */
export const statusOf = (task: TaskRecord, question: string | undefined): string => {
  const { name, pullRequest } = task
  return [
    `muster has this issue as the task \`${name}\`. ${questionOf(task) === undefined ? standingOf(task) : "It needs an answer."}`,
    pullRequest ? `Its pull request is ${pullRequest.url}` : [],
    question?.replace(/^/gm, "> ") ?? [],
    questionOf(task) === undefined ? [] : "Comment here, and its agent goes on. Only people who can write are heard.",
  ]
    .flat()
    .join("\n\n")
}
