import { Effect } from "effect"
import type { HostedRepository, Issue } from "../../forge/Forge.ts"
import type { Repo } from "../../merging/Branches.ts"
import { goOn } from "../briefing.ts"
import { advance, change } from "../change.ts"
import { cancel } from "../control.ts"
import { type Awaited, earlierOf } from "../earlier.ts"
import { isFinished, type TaskRecord } from "../record.ts"
import { answered, becomes, telling } from "../transitions.ts"
import { answerFrom, questionOf, statusOf, withoutSecret } from "./words.ts"

/** Keeps a task and its issue in step. */

/** An issue that is closed blocks no other, however its task came to be cancelled. */
export const release = Effect.fnUntraced(function* (tasks: ReadonlyArray<TaskRecord>, hosted: HostedRepository) {
  const waiting = tasks.filter(({ issue, state }) => issue !== undefined && state === "queued")
  const cancelled = (yield* earlierOf(...waiting)).filter(({ issue, state }) => issue && state === "cancelled")
  if (cancelled.length === 0) return
  const issues = yield* hosted.issues(cancelled.flatMap(({ issue }) => issue?.number ?? []))
  const closed = new Set(cancelled.filter((_, at) => issues[at]?.state !== "open").map(({ id }) => id))
  const isOver = ({ id, last }: Awaited): boolean => closed.has(id) && last === undefined
  for (const later of waiting.filter(({ after }) => after.some(isOver)))
    yield* change(later, ({ after }) => Effect.succeed({ after: after.filter((one) => !isOver(one)) }))
})

const giveUp = Effect.fnUntraced(
  function* (task: TaskRecord, repo: Repo, { number, state }: Issue) {
    // Its own work may have closed the issue, by a push or a merge that muster didn't make.
    yield* repo.tipOf({ into: task.into, push: true, remote: task.remote }, { fetch: true })
    yield* cancel([task.id])
    const detail = `Its issue #${number} ${state === "closed" ? "was closed" : "is gone"}.`
    yield* change(task, (stored) => Effect.succeed(stored.state === "cancelled" ? { detail } : undefined))
  },
  // It is merged, or about to be.
  Effect.catchTag("TaskStateError", "TaskNotFoundError", () => Effect.void),
)

/** The task's pull request must have been read after the issue, which its merge closes. */
export const heedIssue = Effect.fnUntraced(function* (task: TaskRecord, repo: Repo, issue: Issue) {
  if (isFinished(task)) return
  if (issue.state !== "open") return yield* giveUp(task, repo, issue)
  if (questionOf(task) === undefined) return
  yield* advance(task, (stored) => {
    const { work, issue: own } = stored
    const news = issue.comments.filter(({ id }) => !own?.heard.includes(id))
    if (!own || !work?.rest || news.length === 0 || questionOf(stored) === undefined) return {}
    return {
      ...becomes("running"),
      ...answered(stored, answerFrom(news)),
      issue: { ...own, heard: [...own.heard, ...news.map(({ id }) => id)] },
      work: { ...telling(work, work.rest.turn, `${answerFrom(news)}\n\n${goOn(stored, "")}`), rest: undefined },
      note: { what: "answered", detail: news.map(({ author, body }) => `${author}: ${body}`).join("\n") },
    }
  })
})

/** Writes the issue's one comment, if the task has moved on since. One that the forge refuses is not tried again. */
export const postStatus = Effect.fnUntraced(function* (task: TaskRecord, hosted: HostedRepository) {
  const { issue, state } = task
  const question = questionOf(task)
  const whole = statusOf(task, question)
  if (issue === undefined || (issue.posted?.text === whole && issue.posted.state === state)) return
  const shown = question && (yield* Effect.orElseSucceed(withoutSecret(task, question), () => undefined))
  const closing = state === "merged" && issue.isToClose ? [hosted.closeIssue(issue.number, task.into)] : []
  for (const call of [...closing, hosted.setStatus(issue.number, statusOf(task, shown))])
    yield* Effect.catchIf(
      call,
      ({ kind }) => kind === "lasting",
      ({ message }) => Effect.logWarning(`${task.name}: ${message}`),
    )
  yield* change(task, (stored) =>
    Effect.succeed({ issue: { ...(stored.issue ?? issue), posted: { state, text: whole } } }),
  )
})
