import { advise, type Held, type Worker, WorktreeError } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { Blocked } from "../merging/Branches.ts"
import { checkAlone, hasBuriedJunk, passGate, screen } from "../merging/examine.ts"
import { heldInWords, stage, type Trouble, troubleIn } from "../merging/handBack.ts"
import { merge } from "../merging/merge.ts"
import {
  blockedBy,
  lockWorktree,
  type Outcome,
  prepare,
  requireTarget,
  settle,
  type Source,
  unresolvedIn,
  whyNotAtRest,
} from "../merging/source.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { refusedIn } from "../sandbox/refusals.ts"
import { someOf } from "../someOf.ts"
import { endBackground } from "../workers/background.ts"
import { Workers } from "../workers/Workers.ts"
import type { Moment, Sighting } from "./assess.ts"
import { afterHandBack, commitMessage, reviewRequest } from "./briefing.ts"
import { advance, change } from "./change.ts"
import { earlierOf } from "./earlier.ts"
import { actOnPullRequest } from "./forge/follow.ts"
import { openOrUpdate, takeTheirsIn } from "./forge/propose.ts"
import { ThisMachine } from "./machine.ts"
import {
  becomes,
  type Changes,
  leaving,
  merged,
  type Rest,
  resting,
  type Stage,
  type TaskRecord,
  telling,
  toGoOn,
  toRetry,
  type Work,
} from "./record.ts"
import { noteRefusals } from "./refusals.ts"
import { type Answer, askReviewer, dismissReviewer, reviewerOf } from "./reviewer.ts"
import { footingFor, markOf, mayCarry } from "./stack.ts"
import { otherLanding, setTerms } from "./start.ts"
import { targetOf } from "./targets.ts"
import { readReview, readVerdict } from "./verdict.ts"

/**
 * The way of work that its agent calls complete:
 *
 *     commit → gate → reviewer → line, or pull request → merged
 *        └───────┴────────┴────────┴───────────┴──→ one hand-back, or a rest that says what it needs
 *
 * Each stage ends by storing what comes next, with the commit that it saw, so none is lost to a kill or done twice.
 */

const BACKGROUND_SECONDS = 60
/** A worktree that changes this often with no turn has something writing to it. */
const MOST_ROUNDS = 5
/** An agent may wake when its background work is ended, and start that again. */
const MOST_ENDINGS = 3
/** Of the hand-backs that a reviewer is told of: how many, and how much of each side. */
const [MOST_MENDS, MEND] = [5, 8000]
const OUTPUT = { kept: 16_000, linesShown: 20 }
const LAST_WORDS = 300
const NO_CHECK = {
  message: "Its repository has no check on this machine, so nothing would check what is merged.",
  advice: [{ action: "init", to: "set one" }],
}
const NOT_OURS = "The task was cancelled, or retried elsewhere, so this attempt may no longer merge."

/** A task whose worker has ended a turn well. */
export interface Finished extends Sighting {
  readonly worker: Worker
  readonly work: Work
  readonly turn: string
  readonly moment: Moment
}

const sourceFor = Effect.fnUntraced(function* ({ task, worker }: Finished) {
  return yield* prepare(worker.id, yield* targetOf(task))
})

const rest = Effect.fnUntraced(function* (
  { task, turn }: Finished,
  how: Omit<Rest, "at" | "turn">,
  more: Changes = {},
) {
  const facts = resting({ ...how, turn, at: yield* Clock.currentTimeMillis })
  yield* advance(task, { ...more, ...facts, work: { ...more.work, ...facts.work } })
})

/** It is before a person, whose `merge` overrides the gate and the reviewer. A secret takes a flag of its own. */
const toPerson = (at: Finished, detail: string, held: ReadonlyArray<Held> = []): ReturnType<typeof rest> => {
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
const handBack = Effect.fnUntraced(function* (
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

const lastAnswer = ({ mends }: Work): string => {
  const answer = mends?.at(-1)?.answer
  return answer ? `\nIts agent said: ${answer.slice(-LAST_WORDS)}` : ""
}

/** The agent hears of each finding once. What it leaves as it is goes to a person. */
const hold = Effect.fnUntraced(function* (at: Finished, source: Source, held: ReadonlyArray<Held>) {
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
const startOver = (at: Finished): ReturnType<typeof rest> => {
  const rounds = (at.work.rounds ?? 0) + 1
  if (rounds < MOST_ROUNDS) return Effect.asVoid(advance(at.task, { work: { stage: undefined, rounds } }))
  const detail = "Its worktree keeps changing though its agent is at rest. End whatever writes there."
  return rest(at, { because: "blocked", detail }, { work: { stage: undefined, rounds: 0 } })
}

/** Acts on how an examination or a merge ended. The caller holds the worktree's lock. */
const conclude = Effect.fnUntraced(function* (at: Finished, source: Source, outcome: Outcome, given?: Trouble) {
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

const orBlocked = Effect.fnUntraced(function* <E, R>(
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

/** Notes the agent's summary, and what else a reader should know of its turn. */
const sumUp = Effect.fnUntraced(function* ({ task, work, turn, reply, record }: Finished, summary: string) {
  if (work.summedUp === turn) return task
  const ended = record === undefined ? [] : yield* endBackground(record, `${BACKGROUND_SECONDS} seconds`)
  const refused = [...new Set(reply?.denials.map(({ tool }) => tool))]
  const remarks = [
    ...(work.remarks ?? []),
    ...(ended.length === 0 ? [] : [`What it left running was ended after ${BACKGROUND_SECONDS} s: ${someOf(ended)}.`]),
    ...(refused.length === 0 ? [] : [`Its agent was refused ${someOf(refused)}.`]),
  ]
  const { handedBack, mends = [], endings = 0, uncommitted } = work
  const whole = handedBack?.isCommitted
    ? task.summary
    : handedBack || !task.summary
      ? summary
      : `${task.summary}\n\n${summary}`
  const mend = handedBack && { said: (handedBack.said ?? handedBack.what).slice(0, MEND), answer: summary.slice(-MEND) }
  return yield* advance(task, (stored) => ({
    summary: whole?.slice(-OUTPUT.kept),
    work: {
      summedUp: turn,
      nudges: 0,
      rounds: 0,
      remarks: [...new Set(remarks)],
      reviewer: undefined,
      ...(mend && { mends: [...mends, mend].slice(-MOST_MENDS) }),
      ...(ended.length > 0 && { endings: endings + 1, uncommitted: uncommitted ?? summary }),
    },
    leftovers: leaving(stored, work.key),
    note: { what: "completed", detail: handedBack ? summary : (summary.split("\n", 1)[0] ?? "") },
  }))
})

/** A stacked task's work is measured from the unmerged work that it stands on. Undefined, and at rest, if that is gone. */
const onFooting = Effect.fnUntraced(function* (at: Finished, source: Source) {
  const { task, work } = at
  if (!task.stack && !source.terms?.after?.length) return { source, awaited: undefined }
  const earlier = yield* earlierOf(task)
  const onto = markOf(earlier)
  const footing = yield* footingFor(task, source.branch.repo, earlier).pipe(
    Effect.catchTag("Blocked", ({ message }) =>
      Effect.as(rest(at, { because: "adrift", detail: message, onto }), undefined),
    ),
  )
  if (footing === undefined) return undefined
  yield* setTerms(task, work.key, { after: footing.after })
  const detail = `Its work is done, and lands after that of ${someOf(footing.after.map(({ name }) => name))}.`
  const awaited = footing.at === undefined ? undefined : ({ because: "stacked", detail, onto } as const)
  return { source: { ...source, target: { ...source.target, at: footing.at } } satisfies Source, awaited }
})

/** Commits the work, and takes it through the gate. */
export const examine = Effect.fnUntraced(function* (given: Finished) {
  const { summary } = readVerdict(given.reply?.text ?? "")
  if (given.work.summedUp !== given.turn && (given.work.endings ?? 0) >= MOST_ENDINGS) {
    const detail = `Its agent keeps leaving work running, which was ended ${MOST_ENDINGS} times. Its work is kept.`
    return yield* rest(given, { because: "person", detail, advice: [toGoOn(given.worker)] }, { work: { endings: 0 } })
  }
  const task = yield* sumUp(given, summary)
  if (!task?.work) return
  const at = { ...given, task, work: task.work }
  const { work, turn, moment } = at
  yield* setTerms(task, work.key, { message: commitMessage(task, task.summary ?? "") })
  const own = yield* sourceFor(at)
  yield* lockWorktree(own)
  // The end of its background work may have begun another turn.
  if (!(yield* isSameTurn(at))) return
  const { source, awaited } = (yield* onFooting(at, own)) ?? {}
  if (source === undefined) return

  const stages = Effect.gen(function* () {
    const mends = work.handedBack?.isCommitted ? work.handedBack.what : undefined
    const message = commitMessage(task, work.uncommitted ?? summary, mends)
    const committed = yield* settle({ ...source, message }, { commit: true })
    if (work.endings) yield* advance(task, { work: { endings: 0, uncommitted: undefined } })
    if (committed.tip === work.rejected)
      return yield* toPerson(at, `Its reviewer asks for changes, and its agent made none.${lastAnswer(work)}`)
    if (committed.unresolved.length > 0) return yield* conclude(at, source, unresolvedIn(source, committed.unresolved))
    const { settled, theirs, conflict } = yield* takeTheirsIn(task, source, committed)
    if (conflict) return yield* conclude(at, source, unresolvedIn(source, conflict.files), conflict)
    const fit = yield* screen(source, settled, {})
    if (fit.status !== "fit") return yield* conclude(at, source, fit)
    if (task.autoMerge && task.needsCheck && task.check === undefined && fit.checks.length === 0)
      return yield* new Blocked(NO_CHECK)
    if (yield* hasBuriedJunk(source.branch.repo, fit)) yield* setTerms(task, work.key, { isSquashed: true })
    const gate = yield* passGate(source, fit, theirs)
    if (gate.status !== "examined") return yield* conclude(at, source, gate)

    const [{ onto, tree }, { held }] = [fit, gate]
    const isReviewed = (task.autoMerge || task.pr) && reviewerOf(task, moment) !== undefined
    // Whether the task needs its tests changed is the one finding that a reviewer may overrule.
    if (held.some(({ reason }) => reason !== "tests" || !isReviewed)) return yield* hold(at, source, held)
    const failure =
      task.pr || (yield* mayCarry(task))
        ? yield* checkAlone(source.branch.repo, source.target, fit, work.sandbox === true)
        : undefined
    if (failure !== undefined) return yield* conclude(at, source, failure)
    yield* advance(task, { work: { handedBack: undefined, offer: { tip: settled.tip, onto, tree } } })
    if (awaited) return yield* rest(at, awaited)
    if (!task.autoMerge && !task.pr)
      return yield* toPerson(at, ["Its work is ready for review.", ...(work.remarks ?? [])].join(" "))
    const { changesTests, changesCheck } = gate
    // Its pull request has this turn's work already, and is only catching up.
    const wasReviewed = work.proposal?.turn === turn && work.proposal.tip === committed.tip && held.length === 0
    const next: Stage = {
      next: isReviewed && !wasReviewed ? "review" : "land",
      turn,
      tip: settled.tip,
      root: source.branch.repo.root,
      onto,
      tree,
      held,
      changesTests,
      changesCheck,
    }
    yield* advance(task, {
      work: { stage: next },
      note: { what: "examined", detail: held.map(heldInWords).join("\n") || "The gate found nothing." },
    })
  })
  yield* orBlocked(at, source, stages)
}, Effect.scoped)

const isSameTurn = Effect.fnUntraced(function* ({ worker: { id }, turn }: Finished) {
  const worker = yield* (yield* Workers).get(id)
  const isAtRest = worker.state !== "closed" && whyNotAtRest(worker) === undefined
  return isAtRest && (yield* (yield* SessionRegistry).resolve(id)).last_turn === turn
})

/** Nothing has been said to the worker, and nothing has been written to its worktree, since this stage saw it. */
const isAsExamined = Effect.fnUntraced(function* (at: Finished, source: Source, { tip }: Stage) {
  if (!(yield* isSameTurn(at))) return false
  const now = yield* source.branch.read
  return now.tip === tip && now.uncommitted.length === 0
})

export const review = Effect.fnUntraced(function* (at: Finished, examined: Stage, isSpent: () => boolean) {
  const source = yield* sourceFor(at)
  const { repo } = source.branch
  const { tip, onto, tree, held, changesTests, changesCheck } = examined
  const files = (yield* repo.changes(onto, tree)).map(({ path }) => path)
  const patch = yield* Effect.orElseSucceed(repo.patch(onto, tree), () => undefined)
  const base = (yield* repo.mergeBase(onto, tip)) ?? onto
  const request = reviewRequest(at.task, { patch, files, base, held, changesTests, changesCheck })
  const answer = yield* askReviewer(at, examined, request, isSpent)
  if (answer === undefined) return
  yield* lockWorktree(source)
  if (yield* isSameTurn(at)) yield* orBlocked(at, source, heed(at, source, examined, answer))
  // Only now, so that a kill before this finds the same answer again.
  yield* dismissReviewer(at.task)
}, Effect.scoped)

const heed = Effect.fnUntraced(function* (at: Finished, source: Source, examined: Stage, answer: Answer) {
  const { held } = examined
  if (!(yield* isAsExamined(at, source, examined)))
    return yield* toPerson(at, "Its worktree changed while it was being reviewed.", held)
  if ("failure" in answer) return yield* toPerson(at, `Its reviewer failed: ${answer.failure}`, held)

  const verdict = readReview(answer.text)
  const words = answer.text.trim().slice(-OUTPUT.kept)
  yield* advance(at.task, { review: words, note: { what: "reviewed", detail: verdict } })
  if (verdict === "nothing")
    return yield* toPerson(at, `Its reviewer gave no verdict. It said: ${words.slice(-LAST_WORDS) || "nothing"}`, held)
  if (verdict === "changes") {
    const trouble = { cause: "reviewer", reason: words } as const
    if (yield* handBack(at, source, trouble, words.slice(-LAST_WORDS), { rejected: examined.tip })) return
    return yield* toPerson(at, `Its reviewer still asks for changes: ${words.slice(-LAST_WORDS)}`, held)
  }
  if (held.length > 0 && verdict === "approved") return yield* hold(at, source, held)
  yield* advance(at.task, { work: { stage: { ...examined, next: "land" } } })
})

/** Waits in the line. What lands is the commit that was examined, and only while the task is still this attempt's. */
export const land = Effect.fnUntraced(function* (at: Finished, examined: Stage) {
  const { task, worker, work } = at
  const [source, { isShared }] = [yield* sourceFor(at), yield* ThisMachine]
  const { repo } = source.branch
  if (!(yield* isAsExamined(at, source, examined))) return yield* startOver(at)
  const since = work.queuedAt ?? (yield* Clock.currentTimeMillis)
  if (!(yield* advance(task, { work: { queuedAt: since }, note: { what: "in the line", detail: "" } }))) return

  // An attempt that passes this has its commit on record. So of two machines' attempts, the later one to push has
  // built on a target that holds the other's commit, and sees that here.
  const allow = Effect.fnUntraced(function* (commit: string, base: string) {
    if (!(yield* isAsExamined(at, source, examined)))
      return yield* new Blocked({ message: `${worker.name} has done more since.` })
    const stored = yield* advance(task, ({ landings, bases }: TaskRecord) => ({
      work: { isLanding: true },
      ...(isShared && { landings: [...new Set([...landings, commit])], bases: { ...bases, [commit]: base } }),
    }))
    if (stored === undefined || (yield* otherLanding(stored, repo, base, commit)))
      return yield* new Blocked({ message: NOT_OURS })
  })
  const context = yield* Effect.context<Effect.Effect.Context<ReturnType<typeof allow>>>()
  let fault: Exclude<Effect.Effect.Error<ReturnType<typeof allow>>, Blocked> | undefined
  const merging = merge(
    [worker.id],
    {
      ...source.target,
      strategy: task.strategy,
      key: `${work.key}:${task.attempts}`,
      keep: true,
      guard: (commit, base) =>
        Effect.provide(allow(commit, base), context).pipe(
          Effect.tapError((error) => Effect.sync(() => (fault = error._tag === "Blocked" ? undefined : error))),
        ),
      onProgress: ({ step, text }) =>
        step === "checking"
          ? advance(task, { note: { what: "checking", detail: text } }).pipe(Effect.provide(context), Effect.ignore)
          : Effect.void,
    },
    { since, wantsOutput: false },
  )
  const [result] = yield* merging
  if (fault !== undefined) return yield* fault
  if (result === undefined) return
  const tip = isShared && !result.commit ? yield* requireTarget(source) : undefined
  const other = tip && (yield* otherLanding(task, repo, tip))
  if (!result.commit && !other && !(yield* advance(task, { work: { isLanding: false } }))) return
  yield* lockWorktree(source)
  // A message that came during the check has its turn first.
  if (!result.commit && !other && !(yield* isSameTurn(at))) return
  yield* orBlocked(at, source, conclude(at, source, other ? { status: "nothing", ...other } : result))
}, Effect.scoped)

/** In place of the line: pushes the work that was examined, and opens its pull request or brings that up to date. */
export const propose = Effect.fnUntraced(function* (at: Finished, examined: Stage) {
  const source = yield* sourceFor(at)
  yield* lockWorktree(source)
  const stages = Effect.gen(function* () {
    const isDone =
      (yield* isAsExamined(at, source, examined)) && (yield* openOrUpdate(at.task, at.work, source, examined))
    if (!isDone) yield* startOver(at)
  })
  yield* orBlocked(at, source, stages)
}, Effect.scoped)

/** Merges the pull request, has it catch up, or hands back what the forge says of it. */
export const follow = Effect.fnUntraced(function* (at: Finished, examined: Stage) {
  const { task, work, moment } = at
  const source = yield* sourceFor(at)
  yield* lockWorktree(source)
  if (work.proposal === undefined || !(yield* isAsExamined(at, source, examined))) return yield* startOver(at)
  const back = yield* actOnPullRequest(task, source, work.proposal, moment.settings.hand_backs)
  if (back !== undefined) yield* handBack(at, source, back.trouble, back.detail, { proposal: back.proposal })
}, Effect.scoped)
