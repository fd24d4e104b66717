import { advise, type Held, type Worker, WorktreeError } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { Blocked } from "../merging/Branches.ts"
import { heldInWords, stage, type Trouble, troubleIn } from "../merging/handBack.ts"
import { blockedBy, type Outcome, type Source } from "../merging/source.ts"
import { refusedIn } from "../sandbox/refusals.ts"
import type { Moment, Sighting } from "./sighting.ts"
import { afterHandBack } from "./briefing.ts"
import { advance, change } from "./change.ts"
import { earlierOf } from "./earlier.ts"
import type { Rest, Work } from "./record.ts"
import { becomes, type Changes, leaving, merged, resting, telling, toGoOn, toRetry } from "./transitions.ts"
import { noteRefusals } from "./refusals.ts"
import { markOf } from "./stack.ts"
import { readVerdict } from "./verdict.ts"

/** How a stage of `way.ts` ends where it doesn't lead to the next: merged, handed back, or at rest with what it needs. */

/** A worktree that changes this often with no turn has something writing to it. */
const MOST_ROUNDS = 5
export const OUTPUT = { kept: 16_000, linesShown: 20 }
export const LAST_WORDS = 300
/** A task whose worker has ended a turn well. */
export interface Finished extends Sighting {
  readonly worker: Worker
  readonly work: Work
  readonly turn: string
  readonly moment: Moment
}

export const rest = Effect.fnUntraced(function* (
  { task, turn }: Finished,
  how: Omit<Rest, "at" | "turn">,
  more: Changes = {},
) {
  const facts = resting({ ...how, turn, at: yield* Clock.currentTimeMillis })
  yield* advance(task, { ...more, ...facts, work: { ...more.work, ...facts.work } })
})

/** It is before a person, whose `merge` overrides the gate and the reviewer. A secret takes a flag of its own. */
export const toPerson = (at: Finished, detail: string, held: ReadonlyArray<Held> = []): ReturnType<typeof rest> => {
  const { task, worker, moment } = at
  const hasSecret = held.some(({ reason }) => reason === "secret")
  const options = {
    ...(moment.isShared && !task.pr && { push: true }),
    ...(hasSecret && { commit: true, allowSecrets: true }),
  }
  const advice = [
    advise("diff", worker, { to: "read it" }),
    task.pr
      ? advise("pr", worker, { options, to: "propose it anyway" })
      : advise("merge", worker, { options, to: held.length > 0 ? "merge it anyway" : "merge it" }),
    toGoOn(worker),
  ]
  return rest(
    at,
    { because: "review", detail, advice },
    { held: held.length > 0 ? held : undefined, work: { stage: undefined } },
  )
}

const WHAT: Readonly<Record<Trouble["cause"], string>> = {
  conflict: "a conflict with its target",
  check: "the failed check",
  hook: "what a git hook refused",
  worktree: "the state of its worktree",
  gate: "what the gate found",
  reviewer: "what the reviewer found",
  ci: "what failed in CI",
  comments: "what was said on its pull request",
}

/** The one way back to the agent. False, with nothing done, once the task has had all of its hand-backs. */
export const handBack = Effect.fnUntraced(function* (
  at: Finished,
  source: Source,
  trouble: Trouble,
  detail: string,
  more: Partial<Work> = {},
) {
  const { task, work, turn, moment } = at
  const { handBacks = 0, toldOf = [] } = work
  if (handBacks >= moment.settings.hand_backs) return false
  const isCommitted = (yield* source.branch.read).uncommitted.length === 0 || trouble.cause === "conflict"
  const said = yield* stage(source, trouble)
  const message = afterHandBack(said, isCommitted)
  const what = WHAT[trouble.cause]
  yield* advance(task, {
    ...becomes("running", { detail: `It is to mend ${what}.` }),
    work: {
      ...more,
      ...telling(work, turn, message),
      stage: undefined,
      handBacks: handBacks + 1,
      // Where nothing could be committed, the next commit still has all that the last one was to have.
      handedBack: { what, said, isCommitted: isCommitted || work.handedBack?.isCommitted === true },
      toldOf: trouble.cause === "gate" ? [...toldOf, ...trouble.held.map(({ reason }) => reason)] : toldOf,
    },
    note: { what: "handed back", detail: `${trouble.cause}: ${detail}` },
  })
  return true
})

export const lastAnswer = ({ mends }: Work): string => {
  const answer = mends?.at(-1)?.answer
  return answer ? `\nIts agent said: ${answer.slice(-LAST_WORDS)}` : ""
}

/** The agent hears of each finding once. What it leaves as it is goes to a person. */
export const hold = Effect.fnUntraced(function* (at: Finished, source: Source, held: ReadonlyArray<Held>) {
  const detail = held.map(heldInWords).join("\n")
  const isNews = held.some(({ reason }) => !at.work.toldOf?.includes(reason))
  if (isNews && (yield* handBack(at, source, { cause: "gate", held }, detail))) return
  yield* toPerson(at, `The gate holds its work.\n${detail}${lastAnswer(at.work)}`, held)
})

/** An agent that was refused its tools may call that done. */
const aboutNoChange = ({ reply }: Finished): string => {
  const refused = [...new Set(reply?.denials.map(({ tool }) => tool))].join(", ")
  const words = readVerdict(reply?.text ?? "").summary.slice(-LAST_WORDS)
  return `It changed nothing${refused && `, was refused ${refused}`}, and said: ${words || "nothing"}`
}

/** The worktree is no longer what was examined, so all begins again. */
export const startOver = (at: Finished): ReturnType<typeof rest> => {
  const rounds = (at.work.rounds ?? 0) + 1
  if (rounds < MOST_ROUNDS) return Effect.asVoid(advance(at.task, { work: { stage: undefined, rounds } }))
  const detail = "Its worktree keeps changing though its agent is at rest. End whatever writes there."
  return rest(at, { because: "blocked", detail }, { work: { stage: undefined, rounds: 0 } })
}

/** Acts on how an examination or a merge ended. The caller holds the worktree's lock. */
export const conclude = Effect.fnUntraced(function* (at: Finished, source: Source, outcome: Outcome, given?: Trouble) {
  const { task, worker, moment } = at
  const { status, because, commit, base = null, advice } = outcome
  const reason = outcome.reason ?? status
  if (commit) {
    const remarks = [
      because === "flaky" ? "The check failed once, and then passed on the same files." : [],
      outcome.reason ?? [],
    ].flat()
    // The target holds the work, so that is the truth even for a task that was cancelled or moved a moment ago.
    return yield* change(task, (stored) =>
      Effect.succeed(
        stored.state === "merged"
          ? undefined
          : { ...merged(stored, { commit, base }, remarks), leftovers: leaving(stored) },
      ),
    )
  }
  if (status === "nothing") {
    const ways = [toGoOn(worker), advise("close", worker, { to: "count it as done" })]
    return yield* rest(
      at,
      { because: "empty", detail: aboutNoChange(at), advice: ways },
      { work: { stage: undefined } },
    )
  }
  if (because === "withdrawn") return yield* startOver(at)
  const output = outcome.output?.slice(-OUTPUT.kept)
  if (output) yield* advance(task, { output })
  if (worker.sandbox) yield* noteRefusals(task, `${reason}\n${output}`)
  const detail = [reason, ...(output ? output.trimEnd().split("\n").slice(-OUTPUT.linesShown) : [])].join("\n")
  // It passed when this task began, so a registry or the like is away.
  if (because === "setup" && refusedIn(detail).length === 0)
    return yield* new WorktreeError({ message: detail, isPassing: true })
  const isRed = because === "red" || because === "setup"
  if (isRed && source.target.at !== undefined) {
    const onto = markOf(yield* earlierOf(task))
    return yield* rest(at, { because: "adrift", detail: `The work that it stands on is red. ${detail}`, onto })
  }
  if (isRed) {
    const mend = [{ action: "task run", to: `go on once the check passes on ${task.into}` }]
    const onto = base ?? undefined
    return yield* rest(at, { because: "red", detail: `${task.into} is red by itself. ${detail}`, advice: mend, onto })
  }
  const trouble = given ?? troubleIn(outcome)
  if (trouble === undefined)
    return yield* rest(at, { because: "blocked", detail, advice: advice ?? [{ action: "task run", to: "try again" }] })
  if (yield* handBack(at, source, trouble, reason)) return
  const error = `It was handed back ${moment.settings.hand_backs} times. ${detail}`
  yield* advance(task, { ...becomes("failed", { error, advice: [toRetry(task)] }), work: { stage: undefined } })
})

export const orBlocked = Effect.fnUntraced(function* <E, R>(
  at: Finished,
  source: Source,
  stages: Effect.Effect<unknown, E | Blocked, R>,
) {
  const result = yield* Effect.either(stages)
  if (result._tag === "Right") return
  const error = result.left
  if (!(error instanceof Blocked)) return yield* Effect.fail(error)
  yield* error.held ? hold(at, source, [error.held]) : conclude(at, source, blockedBy(error))
})
