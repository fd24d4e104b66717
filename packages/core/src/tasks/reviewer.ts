import { Clock, Effect, Struct } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { elapsedMs } from "../time.ts"
import { resetOf } from "../workers/messages/step.ts"
import { hasFinished } from "../workers/view.ts"
import { Workers } from "../workers/Workers.ts"
import type { Moment, Sighting } from "./sighting.ts"
import { advance } from "./change.ts"
import { noteCost, spentOf } from "./cost.ts"
import type { Stage, TaskRecord, Trouble, Work } from "./record.ts"
import { becomes, leaving } from "./transitions.ts"
import { freeName, optionsFor } from "./start.ts"
import { agentFor, troubleAfter } from "./trouble.ts"

/** A task's reviewer is an ordinary worker, which may write nothing and has one turn. */

/** Between two looks at what it has cost. */
const WATCH_EVERY = "500 millis"

/** The agent that reviews the task's work, if any does. */
export const reviewerOf = (task: TaskRecord, { settings }: Pick<Moment, "settings">): string | undefined => {
  const named = task.reviewer ?? settings.reviewer
  return named === "none" ? undefined : (named ?? task.agent)
}

interface Request extends Sighting {
  readonly work: Work
  readonly moment: Moment
}

export type Answer = { readonly text: string } | { readonly failure: string }

/** Leaves it to be closed. The next review has a fresh one. */
export const dismissReviewer = (task: TaskRecord, trouble?: Trouble): ReturnType<typeof advance> =>
  advance(task, (stored) => ({
    work: { reviewer: undefined, reviews: (task.work?.reviews ?? 0) + 1, trouble },
    leftovers: leaving(stored, stored.work?.key),
  }))

/** Undefined if there is no answer yet: the task then waits the reviewer's trouble out, and gets a fresh one. */
export const askReviewer = Effect.fnUntraced(function* (
  { task, worker: author, work, moment }: Request,
  { tip, turn }: Stage,
  prompt: string,
  isSpent: () => boolean,
) {
  const workers = yield* Workers
  const { settings, outages } = moment
  const wanted = reviewerOf(task, moment) ?? task.agent
  const isOut =
    work.trouble && work.trouble.cause !== "passing"
      ? new Map([...outages, [work.trouble.agent, work.trouble]])
      : outages
  const agent = agentFor(wanted, settings.fallback, isOut) ?? wanted
  const key = `${work.key}:review:${turn}:${tip}:${work.reviews ?? 0}`
  const detail = "It is being reviewed."
  const leftovers = work.reviewer === key ? task.leftovers : leaving(task, work.key)
  if (
    !(yield* advance(task, { ...becomes("running", { detail }), work: { reviewer: key, isRetried: false }, leftovers }))
  )
    return undefined
  const { worker } = yield* workers.spawn(
    {
      ...Struct.pick(optionsFor(task, agent), "agent", "model", "env"),
      name: yield* freeName(`${task.name}-review`, key),
      prompt,
      dir: author?.worktree?.path,
      worktree: false,
      headless: true,
      readOnly: true,
      sandbox: work.sandbox === true,
    },
    { key },
  )
  const began = yield* elapsedMs

  for (;;) {
    const {
      workers: [now = worker],
      replies,
    } = yield* workers.wait([worker.id], { timeout: WATCH_EVERY })
    const costed = yield* noteCost(task, worker.id)
    const reply = hasFinished(now) ? replies[worker.id] : undefined
    if (reply?.outcome === "completed") return { text: reply.text } satisfies Answer
    if (isSpent() || spentOf(costed) >= (author?.budgetUsd ?? Infinity))
      return yield* Effect.as(dismissReviewer(task), undefined)
    const isLate = (yield* elapsedMs) - began > settings.turn_minutes * 60_000
    if (!hasFinished(now) && now.state !== "waiting" && !now.stuck && !isLate) continue

    const cause = now.cutOff || now.state === "stopped" ? "passing" : now.cause
    const text = (reply?.text ?? now.lastError) || (now.stuck ? "It gave no sign of life." : "It didn't end its turn.")
    if (cause !== "passing" && cause !== "limit" && cause !== "account") return { failure: text } satisfies Answer
    const { limit } = yield* (yield* SessionRegistry).resolve(worker.id)
    const trouble = {
      agent: now.agent,
      cause,
      text,
      turn: key,
      at: yield* Clock.currentTimeMillis,
      until: limit ? resetOf(limit) : undefined,
    }
    yield* dismissReviewer(task, troubleAfter(work.trouble, trouble))
    return undefined
  }
})
