import type { Notice } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { retire } from "../merging/merge.ts"
import { amendReceipt } from "../merging/receipts.ts"
import { lockWorktree, sourceOf } from "../merging/source.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isOpen } from "../registry/states.ts"
import { refusedIn } from "../sandbox/refusals.ts"
import { continueAfterLimit } from "../workers/messages/queue.ts"
import { CONTINUATION_MS } from "../workers/messages/step.ts"
import { Workers } from "../workers/Workers.ts"
import { SETBACKS } from "./assess.ts"
import type { Moment, Sighting, TaskStep } from "./sighting.ts"
import { advance, change } from "./change.ts"
import { noteCost } from "./cost.ts"
import { ThisMachine } from "./machine.ts"
import type { TaskRecord } from "./record.ts"
import { becomes, toRetry, UNCLAIMED } from "./transitions.ts"
import { noteRefusals } from "./refusals.ts"
import { replace, start } from "./start.ts"
import { targetOf } from "./targets.ts"
import { pauseAfter } from "./trouble.ts"
import { examine, follow, land, propose, review } from "./way.ts"

/** Carries out the scheduler's steps, and says what becomes of a task whose step fails. */

const leftoversHere = Effect.fnUntraced(function* ({ leftovers }: TaskRecord) {
  const { id } = yield* ThisMachine
  return leftovers.flatMap(({ holder, key }) => (holder === id ? key : []))
})

/** `stays` is why a merged task's worker or worktree is still there. */
const forgetLeftovers = (task: TaskRecord, keys: ReadonlyArray<string>, stays?: Notice): ReturnType<typeof advance> =>
  change(task, ({ state, detail, leftovers }) =>
    Effect.succeed({
      leftovers: leftovers.filter(({ key }) => !keys.includes(key)),
      ...(stays &&
        state === "merged" && { detail: [detail ?? [], stays.message].flat().join(" "), advice: stays.advice }),
    }),
  )

/** Closes this machine's workers that the task no longer needs. Their work is kept, unless it is merged. */
export const tidy = Effect.fnUntraced(function* (task: TaskRecord) {
  const [workers, registry, keys] = [yield* Workers, yield* SessionRegistry, yield* leftoversHere(task)]
  // A reviewer goes first, since it keeps the worktree that it works in.
  const records = (yield* registry.list).filter(({ spawn_key = "" }) => keys.includes(spawn_key)).toReversed()
  const clear = Effect.fnUntraced(function* (id: string, isMerged: boolean) {
    if (isMerged) {
      const source = yield* sourceOf(id, { into: task.into })
      const { commit, base, work } = task
      const merge = commit &&
        work?.proposal && { ...(yield* targetOf(task)), tip: work.proposal.tip, commit, base: base ?? undefined }
      // The forge's merge has left no receipt.
      const noted = merge
        ? amendReceipt(source, { tip: merge.tip, merge: { ...merge, isReported: true } })
        : Effect.void
      yield* Effect.scoped(Effect.all([lockWorktree(source), noted, retire(source)]))
    }
    // A merged task's worker that has been sent a message since gets its whole turn.
    if (isOpen(yield* registry.resolve(id))) yield* workers.close(id, { force: !isMerged })
    yield* noteCost(task, id)
  })
  const stays = yield* Effect.forEach(records, ({ session_id, spawn_key, abandoned }) =>
    clear(session_id, task.state === "merged" && task.work?.key === spawn_key && !abandoned),
  ).pipe(
    Effect.as(undefined),
    Effect.catchTag("Blocked", "WorkerStateError", (error) => Effect.succeed<Notice>(error)),
  )
  return yield* forgetLeftovers(task, keys, stays)
})

export interface Surroundings {
  readonly moment: Moment
  /** Where a shared backlog's tasks run. */
  readonly clone: string | undefined
  /** Whether the run's budget is spent by now. */
  readonly isSpent: () => boolean
  /** By task: the failures of steps that aren't stored with it. */
  readonly failures: Map<string, number>
  /** The projects in which this run has started a task. Their set-up works, so one that fails now has met an outage. */
  readonly setUp: Set<string>
}

const takeStep = Effect.fnUntraced(function* (
  seen: Sighting,
  step: TaskStep,
  { moment, clone, isSpent }: Surroundings,
) {
  const workers = yield* Workers
  const { task, worker, record } = seen
  const { work } = task
  if (step === "tidy") return yield* tidy(task)
  if (step === "start") return yield* start(seen, moment, clone)
  if (step === "reopen") return yield* advance(task, { ...becomes("running"), attempts: task.attempts + 1 })
  if (work !== null && step === "replace") return yield* replace(seen, work)
  if (work === null || worker === undefined || record === undefined) return
  const finished = { ...seen, worker, work, turn: record.last_turn ?? "", moment }
  switch (step) {
    case "resume":
      return (yield* advance(task, { work: { resumes: work.resumes + 1 } })) && (yield* workers.resume(worker.id))
    case "tell":
      if (work.outgoing)
        yield* workers.send(worker.id, work.outgoing.text, { key: work.outgoing.key, now: !!worker.limit })
      return yield* advance(task, { work: { outgoing: undefined, isRetried: false } })
    case "continue":
      // A person's word doesn't wait for the reset. Nor does it take the usual message, if that has come to nothing.
      if (work.isRetried || moment.now > (work.trouble?.until ?? 0) + CONTINUATION_MS)
        return yield* Effect.zipRight(workers.retry(worker.id), advance(task, { work: { isRetried: false } }))
      return (yield* continueAfterLimit(record, worker)) || (yield* Effect.sleep("5 seconds"))
    case "halt":
      return yield* workers.interrupt(worker.id)
    case "examine":
      return yield* examine(finished)
    case "review":
      return work.stage && (yield* review(finished, work.stage, isSpent))
    case "land":
      return work.stage && (yield* land(finished, work.stage))
    case "propose":
      return work.stage && (yield* propose(finished, work.stage))
    case "follow":
      return work.stage && (yield* follow(finished, work.stage))
  }
})

type Failure = Effect.Effect.Error<ReturnType<typeof takeStep>>

/** `passing` is waited out for an hour. `chance` may come of an agent or terminal that was killed under the step. */
const kindOf = (error: Failure): "passing" | "chance" | "lasting" => {
  switch (error._tag) {
    case "TaskStoreError":
      return error.isPassing ? "passing" : "lasting"
    case "ForgeError":
      return error.kind === "passing" ? "passing" : "lasting"
    case "WorktreeError":
      return error.isPassing ? "passing" : "chance"
    case "FileError":
    case "EventLogError":
    case "SettingsError":
    case "MachineError":
    case "TooManyWorkersError":
      return "passing"
    case "InvalidInputError":
    case "Blocked":
      return "lasting"
    default:
      return "chance"
  }
}

const CHANCES = 4

/** Takes a step. A failure stands on the task, with its cause. Only a store that refuses for good fails the run. */
export const tryStep = Effect.fnUntraced(
  function* (seen: Sighting, step: TaskStep, surroundings: Surroundings) {
    const { task } = seen
    const { failures, setUp } = surroundings
    const result = yield* Effect.either(takeStep(seen, step, surroundings))
    const count = (failures.get(task.id) ?? 0) + 1
    failures.delete(task.id)
    if (result._tag === "Right" && step === "start") setUp.add(task.project)
    if (result._tag === "Right")
      return void (task.setback && step !== "tidy" && (yield* advance(task, { setback: undefined })))
    const error = result.left
    const isOutage = error._tag === "WorktreeError" && error.isSetUp && setUp.has(task.project)
    const [kind, { message, advice }] = [
      isOutage && refusedIn(error.message).length === 0 ? "passing" : kindOf(error),
      error,
    ]
    if (error._tag === "TaskStoreError") return yield* error
    if (error._tag === "TooManyWorkersError" && step === "start")
      return void (yield* advance(task, { ...UNCLAIMED, attempts: task.attempts - 1 }))
    if (count < CHANCES && (kind === "chance" || (kind === "passing" && step === "tidy"))) {
      failures.set(task.id, count)
      return yield* Effect.sleep(pauseAfter(count, SETBACKS.first))
    }
    if (step === "tidy") {
      const stays = { message: `A worker of ${task.name} could not be cleared away: ${message}`, advice }
      yield* Effect.logWarning(stays.message)
      return void (yield* forgetLeftovers(task, yield* leftoversHere(task), stays))
    }
    const at = yield* Clock.currentTimeMillis
    if (error._tag === "WorktreeError") yield* noteRefusals(task, message)
    const until = error._tag === "ForgeError" && error.retryAt ? Date.parse(error.retryAt) : undefined
    if (error._tag === "Blocked" || (error._tag === "ForgeError" && kind === "lasting"))
      yield* advance(task, { setback: { at, tries: SETBACKS.most, why: message, advice } })
    else if (kind === "passing")
      yield* advance(task, { setback: { at, tries: (task.setback?.tries ?? 0) + 1, why: message, until } })
    else yield* advance(task, { ...becomes("failed", { error: message, advice: [toRetry(task)] }), setback: undefined })
  },
  Effect.catchIf(
    (error) => error.isPassing,
    () => Effect.sleep(SETBACKS.first),
  ),
)
