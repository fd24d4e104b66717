import { Path } from "@effect/platform"
import {
  type MergeProgress,
  type MergeResult,
  type Reply,
  type Worker,
  type WorkerId,
  WorktreeError,
} from "@muster/contracts"
import { Clock, Data, Effect } from "effect"
import { quote } from "shell-quote"
import { Merging } from "../merging/Merging.ts"
import { awaitsRemoval } from "../merging/receipts.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isOpen } from "../registry/states.ts"
import { randomHex } from "../workers/names.ts"
import { commandFor } from "../workers/refusals.ts"
import { Workers } from "../workers/Workers.ts"
import { firstFree } from "../worktrees/naming.ts"
import { change } from "./change.ts"
import { heldOf } from "./look.ts"
import { ThisMachine } from "./machine.ts"
import { becomes, isFinished, leaving, newWork, type TaskRecord, type Work } from "./record.ts"
import type { Sighting, Step } from "./scheduler.ts"
import { Targets } from "./Targets.ts"
import type { TaskStore } from "./TaskStore.ts"

/** Carries out the scheduler's steps. Each writes down what it is about to do, or does it under a key. */

/** The remote doesn't answer, which is no fault of the task's. */
export class RemoteAwayError extends Data.TaggedError("RemoteAwayError")<{ readonly message: string }> {}

const orAway =
  (isShared: boolean) =>
  <E extends { readonly _tag: string; readonly message: string }>(error: E): E | RemoteAwayError =>
    isShared && error._tag === "WorktreeError" ? new RemoteAwayError({ message: error.message }) : error

const NOT_OURS = "The task was cancelled, or retried elsewhere, so this attempt may no longer merge."
const GO_ON = "Your last turn ended before you had finished. Look at what is done already, and go on."
const OUTPUT_LINES = 20
const MAX_WORDS = 300

const isSameAttempt = (stored: TaskRecord, task: TaskRecord): boolean =>
  stored.holder === task.holder &&
  stored.attempts === task.attempts &&
  !isFinished(stored) &&
  (stored.state === "queued") === (task.state === "queued")

/** Writes only while the attempt is still the one that `task` shows. Undefined if it isn't. */
export const advance = (
  task: TaskRecord,
  fields: Partial<TaskRecord> | ((stored: TaskRecord) => Partial<TaskRecord>),
  work?: Partial<Work>,
): ReturnType<typeof change<never>> =>
  change(task, (stored) =>
    Effect.succeed(
      !isSameAttempt(stored, task)
        ? undefined
        : {
            ...(work && stored.work && { work: { ...stored.work, ...work } }),
            ...(typeof fields === "function" ? fields(stored) : fields),
          },
    ),
  )

/** The target holds the work, so that is the truth even for a task that was cancelled or moved a moment ago. */
const recordMerged = (task: TaskRecord, commit: string | null, isTidy: boolean): ReturnType<typeof advance> =>
  change(task, (stored) =>
    Effect.succeed(
      stored.state === "merged"
        ? undefined
        : {
            ...becomes("merged", { commit }),
            leftovers: isTidy && stored.work?.key === task.work?.key ? stored.leftovers : leaving(stored),
          },
    ),
  )

const start = Effect.fnUntraced(function* ({ task }: Sighting, clone: string | undefined) {
  const [targets, { isShared }] = [yield* Targets, yield* ThisMachine]
  const repo = clone ?? task.project
  const tip = yield* Effect.mapError(targets.tip({ repo, into: task.into, isShared }), orAway(isShared))
  const earlier = yield* heldOf(task, repo, task.landings)
  if (earlier !== undefined) return yield* recordMerged(task, earlier, false)
  const work = task.work && !task.work.worker ? task.work : newWork(`task:${task.id}:${yield* randomHex}`, repo)
  const ours = yield* advance(task, { work })
  if (ours === undefined) return undefined

  const others = (yield* (yield* SessionRegistry).list).filter((other) => isOpen(other) && other.spawn_key !== work.key)
  const isTaken = others.some(({ name }) => name.toLowerCase() === task.name.toLowerCase())
  const name = isTaken
    ? firstFree(task.name.slice(0, 60), [task.name, ...others.map((other) => other.name)])
    : task.name
  const ownStart = (task.spawn.from ?? task.spawn.checkout) !== undefined
  const { worker } = yield* (yield* Workers).spawn(
    {
      ...task.spawn,
      base: task.spawn.base ?? (ownStart ? undefined : tip),
      ...{ name, prompt: task.prompt, agent: task.agent, into: task.into, worktree: true },
      dir: (yield* Path.Path).resolve(repo, task.dir),
    },
    { key: work.key },
  )
  const branch = worker.worktree?.branch ?? null
  return yield* advance(ours, becomes("running"), { worker: { id: worker.id, name: worker.name, branch } })
})

const goOn = Effect.fnUntraced(function* ({ task, reply }: Sighting, worker: Worker, work: Work) {
  // The prompt is given again, as an agent that is killed early may not have kept it.
  const text = work.isMerging ? GO_ON : reply === undefined ? task.prompt : `${GO_ON} The task:\n\n${task.prompt}`
  const key = `${work.key}:${task.attempts}:${work.cutOffs}`
  yield* worker.limit ? (yield* Workers).retry(worker.id) : (yield* Workers).send(worker.id, text, { key })
  const count = worker.limit ? { limits: work.limits + 1 } : { cutOffs: work.cutOffs + 1 }
  return yield* advance(task, becomes("running"), { ...count, isRetried: false })
})

const rest = Effect.fnUntraced(function* (
  task: TaskRecord,
  worker: Worker,
  because: NonNullable<Work["rest"]>["because"],
  detail: string,
) {
  const since = { because, detail, at: yield* Clock.currentTimeMillis, turn: worker.stateSince }
  const state = because === "blocked" ? "waiting" : "review"
  return yield* advance(task, becomes(state, { detail }), { rest: since, isRetried: false })
})

const mergeCommand = (task: TaskRecord, worker: Worker, isShared: boolean): string =>
  commandFor("merge", worker, quote([...(isShared ? ["--push"] : []), ...(task.check ? ["--check", task.check] : [])]))

/** An agent that asked a question, or was refused its tools, ends its turn just as one that found nothing to do. */
const aboutNoWork = (reply: Reply | undefined): string => {
  const refused = [...new Set(reply?.denials.map(({ tool }) => tool))].join(", ")
  const words = reply?.text.trim().slice(-MAX_WORDS)
  return `It changed nothing${refused && `, was refused ${refused}`}, and said: ${words || "nothing"}`
}

const failureOf = ({ reason, status, output }: MergeResult): string =>
  [
    reason ?? status,
    ...(status === "check-failed" && output ? output.trimEnd().split("\n").slice(-OUTPUT_LINES) : []),
  ].join("\n")

const merge = Effect.fnUntraced(function* (task: TaskRecord, worker: Worker, work: Work, fix: boolean) {
  const { isShared } = yield* ThisMachine
  const context = yield* Effect.context<Targets | TaskStore | ThisMachine>()
  let latest = task
  let allowed: string | undefined
  // An attempt that passes this has its commit on record. So of two attempts, the later one to push has built on
  // a target that holds the other's commit, and sees that here.
  const guard = Effect.fnUntraced(function* (commit: string) {
    const stored = yield* advance(latest, ({ landings }) => ({ landings: [...new Set([...landings, commit])] }))
    const others = stored?.landings.filter((landing) => landing !== commit) ?? []
    if (stored === undefined || (yield* heldOf(task, work.repo, others)))
      return yield* Effect.fail({ message: NOT_OURS })
    latest = stored
    allowed = commit
  }, Effect.provide(context))
  // The tasks after it needn't wait until its worker is closed.
  const recordEarly = Effect.gen(function* () {
    if (allowed && (yield* heldOf(task, work.repo, [allowed]))) yield* recordMerged(latest, allowed, false)
  }).pipe(Effect.provide(context), Effect.ignoreLogged)

  let wasRefused = false
  const steps = new Set<MergeProgress["step"]>()
  const [result] = yield* (yield* Merging)
    .merge([worker.id], {
      ...{ into: task.into, check: task.check, strategy: task.strategy, commit: true, fix, push: isShared },
      key: `${work.key}:${task.attempts}`,
      keepsCheck: task.check !== undefined,
      guard: (commit) => Effect.tapError(guard(commit), () => Effect.sync(() => (wasRefused = true))),
      onProgress: ({ step }) => Effect.suspend(() => (steps.add(step), step === "closing" ? recordEarly : Effect.void)),
    })
    .pipe(Effect.mapError(orAway(isShared)))
  if (result === undefined || wasRefused) return undefined
  if (result.status === "merged" || result.status === "nothing") {
    // A close that failed is left to `tidy`, which tries again.
    const isTidy = !steps.has("closing") || !(yield* awaitsRemoval(worker.id, result.commit))
    const recorded = yield* recordMerged(latest, result.commit, isTidy)
    return isTidy ? yield* forgetLeftovers(latest, [work.key]) : recorded
  }

  // A turn that was to mend it may have been cut off or limited, or be asking something: then the task goes on.
  const after = yield* (yield* Workers).get(worker.id)
  if (after.state !== "idle" || after.queued.length > 0 || after.cutOff || after.limit) return undefined
  if (result.status !== "blocked") return yield* advance(task, becomes("failed", { error: failureOf(result) }))
  return !steps.has("fixing") && after.stateSince === worker.stateSince
    ? yield* rest(task, after, "blocked", failureOf(result))
    : undefined
})

const finish = Effect.fnUntraced(function* ({ task, reply, isSpent }: Sighting, worker: Worker, work: Work) {
  const command = mergeCommand(task, worker, (yield* ThisMachine).isShared)
  if (!work.isMerging) {
    if ((yield* (yield* Merging).commit(worker.id)) === null) {
      const ways = `${commandFor("send", worker, "MESSAGE")} goes on, and ${commandFor("close", worker)} counts it as done.`
      return yield* rest(task, worker, "empty", `${aboutNoWork(reply)}\n${ways}`)
    }
    if (!task.autoMerge)
      return yield* rest(task, worker, "review", `Run ${commandFor("diff", worker)}, then ${command}.`)
  }
  const ours = yield* advance(task, becomes("running"), { isMerging: true, isRetried: false, rest: undefined })
  return ours && (yield* merge(ours, worker, work, !isSpent))
})

export const forgetLeftovers = (task: TaskRecord, keys: ReadonlyArray<string>): ReturnType<typeof advance> =>
  change(task, ({ leftovers }) => Effect.succeed({ leftovers: leftovers.filter(({ key }) => !keys.includes(key)) }))

export const leftoversOn = (machine: string, { leftovers }: TaskRecord): ReadonlyArray<string> =>
  leftovers.flatMap(({ holder, key }) => (holder === machine ? key : []))

/** A repeated merge closes the worker and takes its branch away. Gives the reason if that is still to be done. */
const retire = Effect.fnUntraced(function* ({ into, strategy, commit }: TaskRecord, id: WorkerId) {
  // The guard keeps it from doing more.
  const guard = (): Effect.Effect<void, { message: string }> => Effect.fail({ message: NOT_OURS })
  const options = { into, strategy, check: "", push: (yield* ThisMachine).isShared, guard }
  const reason = yield* Effect.match((yield* Merging).merge([id], options), {
    onSuccess: ([result]) => result?.reason ?? undefined,
    onFailure: ({ message }) => message,
  })
  return (yield* awaitsRemoval(id, commit)) ? reason : undefined
})

/** Closes this machine's workers that the task no longer needs. Their work is kept. */
export const tidy = Effect.fnUntraced(function* (task: TaskRecord) {
  const [workers, machine] = [yield* Workers, yield* ThisMachine]
  const keys = leftoversOn(machine.id, task)
  for (const record of yield* (yield* SessionRegistry).list) {
    if (record.spawn_key === undefined || !keys.includes(record.spawn_key)) continue
    const isMerged = task.state === "merged" && task.work?.key === record.spawn_key && !record.abandoned
    const trouble = isMerged ? yield* retire(task, record.session_id) : undefined
    if (isOpen(record)) yield* workers.close(record.session_id, { force: true })
    if (trouble !== undefined) return yield* new WorktreeError({ message: trouble })
  }
  return yield* forgetLeftovers(task, keys)
})

/** `clone` is where a shared backlog's tasks run. */
export const takeStep = Effect.fnUntraced(function* (seen: Sighting, step: Step, clone: string | undefined) {
  const { task, worker } = seen
  const { work } = task
  if (step === "tidy") yield* tidy(task)
  else if (step === "start") yield* start(seen, clone)
  else if (step === "reopen") yield* advance(task, { ...becomes("running"), attempts: task.attempts + 1 })
  else if (worker === undefined || work === null) return
  else if (step === "continue") yield* goOn(seen, worker, work)
  else if (step === "finish") yield* finish(seen, worker, work)
  else if (yield* advance(task, {}, { resumes: work.resumes + 1 })) yield* (yield* Workers).resume(worker.id)
})
