import { Clock, Effect } from "effect"
import { Blocked } from "../merging/Branches.ts"
import { checkAlone, hasBuriedJunk, passGate, screen } from "../merging/examine.ts"
import { heldInWords } from "../merging/handBack.ts"
import { merge } from "../merging/merge.ts"
import {
  lockWorktree,
  prepare,
  requireTarget,
  settle,
  type Source,
  unresolvedIn,
  whyNotAtRest,
} from "../merging/source.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { someOf } from "../someOf.ts"
import { endBackground } from "../workers/background.ts"
import { Workers } from "../workers/Workers.ts"
import { commitMessage, reviewRequest } from "./briefing.ts"
import { advance } from "./change.ts"
import { earlierOf } from "./earlier.ts"
import { actOnPullRequest } from "./forge/follow.ts"
import { openOrUpdate, takeTheirsIn } from "./forge/propose.ts"
import { ThisMachine } from "./machine.ts"
import type { Stage, TaskRecord } from "./record.ts"
import { leaving, toGoOn } from "./transitions.ts"
import { type Answer, askReviewer, dismissReviewer, reviewerOf } from "./reviewer.ts"
import { footingFor, markOf, mayCarry } from "./stack.ts"
import { otherLanding, setTerms } from "./start.ts"
import { targetOf } from "./targets.ts"
import { readReview, readVerdict } from "./verdict.ts"
import {
  OUTPUT,
  LAST_WORDS,
  type Finished,
  rest,
  toPerson,
  handBack,
  lastAnswer,
  hold,
  startOver,
  conclude,
  orBlocked,
} from "./outcome.ts"

/**
 * The way of work that its agent calls complete:
 *
 *     commit → gate → reviewer → line, or pull request → merged
 *        └───────┴────────┴────────┴───────────┴──→ one hand-back, or a rest that says what it needs
 *
 * Each stage ends by storing what comes next, with the commit that it saw, so none is lost to a kill or done twice.
 */

const BACKGROUND_SECONDS = 60
/** An agent may wake when its background work is ended, and start that again. */
const MOST_ENDINGS = 3
/** Of the hand-backs that a reviewer is told of: how many, and how much of each side. */
const [MOST_MENDS, MEND] = [5, 8000]
const NO_CHECK = {
  message: "Its repository has no check on this machine, so nothing would check what is merged.",
  advice: [{ action: "init", to: "set one" }],
}
const NOT_OURS = "The task was cancelled, or retried elsewhere, so this attempt may no longer merge."

const sourceFor = Effect.fnUntraced(function* ({ task, worker }: Finished) {
  return yield* prepare(worker.id, yield* targetOf(task))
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
      return yield* toPerson(
        at,
        `Its reviewer still asks for changes, and its agent made none: ${task.review?.slice(-LAST_WORDS)}${lastAnswer(work)}`,
      )
    if (committed.unresolved.length > 0) return yield* conclude(at, source, unresolvedIn(source, committed.unresolved))
    const { settled, theirs, conflict } = yield* takeTheirsIn(task, source, committed)
    if (conflict) return yield* conclude(at, source, unresolvedIn(source, conflict.files), conflict)
    const fit = yield* screen(source, settled, {})
    if (fit.status !== "fit") return yield* conclude(at, source, fit)
    if (task.autoMerge && task.needsCheck && task.check === undefined && fit.checks.length === 0)
      return yield* new Blocked(NO_CHECK)
    // That reads no merge commit, in which the gate may have found some.
    if (work.toldOf?.includes("junk") || (yield* hasBuriedJunk(source.branch.repo, fit)))
      yield* setTerms(task, work.key, { isSquashed: true })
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
      note: { what: "examined", detail: held.map(heldInWords).join("\n") || "The gate holds nothing." },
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
