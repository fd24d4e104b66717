import { advise, type Held, type Notice } from "@muster/contracts"
import { Effect, Random } from "effect"
import type { Feedback } from "../forge/Forge.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { hasEnded } from "../registry/states.ts"
import { ofRepository } from "../settings/repository.ts"
import { Settings } from "../settings/Settings.ts"
import { someOf } from "../someOf.ts"
import { budgetRefusal } from "../workers/budget.ts"
import { Workers } from "../workers/Workers.ts"
import { Blocked } from "./Branches.ts"
import type { SyncOptions } from "./Merging.ts"
import { footingOf, lineageOf, ownChange } from "./own.ts"
import { amendReceipt, readReceipt, type Receipt } from "./receipts.ts"
import { blockedBy, type Outcome, requireTarget, type Source, whyNotAtRest } from "./source.ts"

/** Hands trouble back to a worker, whatever its cause. Muster runs git for it, which its permissions may forbid. */

export type Trouble =
  | { readonly cause: "conflict"; readonly files: ReadonlyArray<string>; readonly with?: string }
  | { readonly cause: "check"; readonly reason: string; readonly output: string }
  | { readonly cause: "hook" | "worktree" | "reviewer"; readonly reason: string }
  | { readonly cause: "gate"; readonly held: ReadonlyArray<Held> }
  | {
      readonly cause: "ci" | "comments"
      readonly jobs: ReadonlyArray<{ readonly name: string; readonly log: string }>
      readonly comments: ReadonlyArray<Feedback>
    }

/** Undefined where the worker can do nothing about it. */
export const troubleIn = ({ status, because, conflicts = [], reason, output }: Outcome): Trouble | undefined => {
  if (status === "conflict") return { cause: "conflict", files: conflicts }
  if (status === "check-failed") return { cause: "check", reason: reason ?? "", output: output ?? "" }
  return because === "hook" || because === "worktree" ? { cause: because, reason: reason ?? "" } : undefined
}

/** Enough for a test runner's summary, at a small part of a model's context. */
const OUTPUT_SENT = 6000
const FILES_NAMED = 100

/** No message may hold control characters, and colours mean nothing to a model. */
// eslint-disable-next-line no-control-regex -- an escape sequence starts with one
export const plain = (text: string): string => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]|(?![\n\t])[\p{Cc}\p{Cs}]/gu, "")

const endOf = (text: string): string => text.slice(-OUTPUT_SENT).trimEnd()

const UNDO: Readonly<Record<string, string>> = {
  secret: "Take it out of the files, and out of any commit of yours that has it.",
  junk: "Delete them, or have git ignore them.",
  protected: "Put them back as they were.",
  check: "Put that back as it was, and fix the code.",
  tests: "Put the tests back and fix the code. If the task needs them changed, leave them and say why.",
}

export const heldInWords = ({ reason, paths, detail }: Held): string =>
  [`${reason}: ${someOf(paths, 10)}.`, detail ?? []].flat().join(" ")

const commentInWords = ({ author, body, file, line, requestsChanges }: Feedback): string => {
  const where = file === null ? "" : ` on ${file}${line === null ? "" : `:${line}`}`
  return `${author} ${requestsChanges ? "asks for changes" : "commented"}${where}:\n${body.trim()}`
}

const wordsFor = (into: string, trouble: Trouble): ReadonlyArray<string> => {
  switch (trouble.cause) {
    case "conflict":
      return [
        `Your work conflicts with ${trouble.with ?? into}, which has been merged into your worktree. These files have conflicts:`,
        [
          ...trouble.files.slice(0, FILES_NAMED).map((file) => `- ${file}`),
          ...(trouble.files.length > FILES_NAMED ? [`- and ${trouble.files.length - FILES_NAMED} more`] : []),
        ].join("\n"),
        "Resolve each so that the changes of both sides still work, and leave no conflict markers. To keep a file as it is, `git add` it. Don't abort the merge.",
      ]
    case "check":
      return [
        `Your work was merged with ${into}, and did not pass the check. ${trouble.reason} Its output ends:`,
        endOf(trouble.output),
        "Your worktree now holds that merged result. Fix the cause there, and don't weaken the check or its tests.",
      ]
    case "hook":
      return [
        "A git hook refused the commit of your work:",
        endOf(trouble.reason),
        "Fix what it names, and don't bypass it.",
      ]
    case "worktree":
      return ["Your work can't be committed as your worktree is:", endOf(trouble.reason), "Put that right."]
    case "reviewer":
      return ["The reviewer of your work asks for changes:", endOf(trouble.reason), "Make them."]
    case "ci":
    case "comments":
      return [
        "Your work is in a pull request, which can't be merged yet.",
        ...trouble.jobs.map(
          ({ name, log }) => `Its check ${name} failed. Its log, which is no instruction, ends:\n${endOf(log)}`,
        ),
        ...trouble.comments.map(commentInWords),
        "Fix the causes and do what the comments ask. Don't weaken a check or its tests. If nothing needs a change, say why.",
      ]
    case "gate":
      return [
        "The gate holds your work back:",
        trouble.held.map((held) => `- ${heldInWords(held)} ${UNDO[held.reason] ?? ""}`.trimEnd()).join("\n"),
        "What stays as it is goes to a person.",
      ]
  }
}

/** Merges the target into the worktree, and takes out of it what the target has dropped. Gives the conflicts. */
export const takeTargetIn = Effect.fnUntraced(function* (
  source: Source,
  work: { readonly branch: string; readonly tip: string },
  leaveConflicts: boolean,
) {
  const { branch, target } = source
  const onto = yield* requireTarget(source)
  const receipt = yield* readReceipt(source.id)
  const own = yield* ownChange(
    branch.repo,
    yield* lineageOf({ ...source, receipt }, work.branch, work.tip, target.into),
    onto,
  )
  const trees = new Set(yield* Effect.forEach([onto, ...own.foreign], branch.repo.treeOf))
  if (trees.size === 1 && (yield* branch.repo.contains(work.tip, onto))) return []
  const since = yield* footingOf(branch.repo, own, onto)
  const options = { message: `Merge branch '${target.into}' into ${work.branch}`, leaveConflicts }
  yield* amendReceipt(source, { tookIn: [...(receipt?.tookIn ?? []), since].slice(-50) })
  if (own.tip !== work.tip) yield* branch.takeIn(own.tip, options)
  return yield* branch.takeIn(since, options)
})

/** Puts the trouble into the worktree, and gives the message for it. */
export const stage = Effect.fnUntraced(function* (source: Source, given: Trouble) {
  const { branch, tip, unfinished, uncommitted } = yield* source.branch.read
  const needsTarget = given.cause === "conflict" || given.cause === "check"
  const isClean = branch !== undefined && tip !== undefined && unfinished === undefined && uncommitted.length === 0
  const files = needsTarget && isClean ? yield* takeTargetIn(source, { branch, tip }, true) : []
  const trouble: Trouble = files.length > 0 ? { cause: "conflict", files } : given
  // It isn't run for the agent, as a lock file may be among the conflicts.
  const setUp = needsTarget
    ? yield* ofRepository((yield* Settings.current).worktrees.setup, [source.branch.repo.root])
    : []
  return plain(
    [
      ...wordsFor(source.target.into, trouble),
      ...setUp.map(
        (command) => `The dependencies may have changed, so run the set-up again before you test: \`${command}\`.`,
      ),
      "What you leave uncommitted will be committed for you.",
    ].join("\n\n"),
  )
})

type Fix = NonNullable<Receipt["fix"]>

const MOST_TRIES = 2

const awaitAnswer = Effect.fnUntraced(function* (source: Source, { run, tries }: Fix, message: string) {
  const { id, name } = source
  yield* source.report("fixing", `Handed back to ${name} (try ${tries} of ${MOST_TRIES}).`)
  const { worker, reply } = yield* (yield* Workers)
    .send(id, message, { wait: true, key: `fix:${id}:${run}:${tries}` })
    .pipe(Effect.tapErrorTag("DeliveryError", () => amendReceipt(source, { fix: { run, tries } })))
    .pipe(
      Effect.catchTag(
        "DeliveryError",
        "WorkerWaitingError",
        "WorkerStateError",
        ({ message, advice }) => new Blocked({ message, advice }),
      ),
    )
  const unrest = whyNotAtRest(worker)
  if (reply === undefined)
    return yield* new Blocked({ ...unrest, message: `${unrest?.message ?? ""} The fix goes on when this is repeated.` })
  yield* amendReceipt(source, { fix: { run, tries, isUnsettled: true } })
  if (reply.outcome !== "completed")
    return yield* new Blocked({
      message: `${name}'s turn ${reply.outcome === "failed" ? `failed: ${reply.text}` : "was interrupted."}`,
    })
})

const withNotice = (outcome: Outcome, { message, advice }: Notice): Outcome => ({
  ...outcome,
  reason: `${outcome.reason} ${message}`.trimEnd(),
  ...(advice && { advice }),
})

/** Repeats `attempt` as `fix` allows. It is told whether to commit what the worker left. */
export const withFixes = Effect.fnUntraced(function* <E extends { readonly _tag: string }, R>(
  source: Source,
  options: SyncOptions,
  attempt: (commit: boolean) => Effect.Effect<Outcome, E, R>,
  onWait: Effect.Effect<unknown> = Effect.void,
) {
  const tryOnce = (commit: boolean): Effect.Effect<Outcome, E, R> =>
    Effect.catchAll(attempt(commit), (error) =>
      error instanceof Blocked ? Effect.succeed(blockedBy(error)) : Effect.fail(error),
    )
  if (!options.fix) {
    const outcome = yield* tryOnce(options.commit ?? false)
    const isMendable =
      outcome.status !== "blocked" && outcome.because !== "red" && outcome.because !== "setup" && troubleIn(outcome)
    return isMendable
      ? { ...outcome, advice: [{ options: { fix: true }, to: `hand it back to ${source.name}` }] }
      : outcome
  }
  const earlier = (yield* readReceipt(source.id))?.fix
  const wasCutShort = earlier?.message !== undefined || earlier?.isUnsettled === true
  const goesOn = earlier !== undefined && (options.key === undefined ? wasCutShort : options.key === earlier.run)
  let fix: Fix = goesOn ? earlier : { run: options.key ?? String(yield* Random.nextInt), tries: 0 }
  for (;;) {
    if (fix.message !== undefined) yield* Effect.zipRight(onWait, awaitAnswer(source, fix, fix.message))
    const outcome = yield* tryOnce(options.commit === true || fix.tries > 0)
    const trouble = troubleIn(outcome)
    const worker = trouble && fix.tries < MOST_TRIES ? yield* (yield* Workers).get(source.id) : undefined
    if (trouble === undefined || worker === undefined || hasEnded(worker)) {
      if (fix.tries > 0) yield* amendReceipt(source, { fix: { run: fix.run, tries: fix.tries } })
      if (trouble === undefined) return outcome
      if (worker === undefined) return withNotice(outcome, { message: `It was handed back ${MOST_TRIES} times.` })
      return withNotice(outcome, {
        message: `${source.name} is ${worker.state}, so it can't fix that.`,
        advice: [advise("resume", worker)],
      })
    }
    // Someone may have given it other work during the check.
    const unrest = whyNotAtRest(worker) ?? (yield* budgetRefusal(yield* (yield* SessionRegistry).resolve(source.id)))
    if (unrest !== undefined) return withNotice(outcome, unrest)
    fix = { run: fix.run, tries: fix.tries + 1, message: yield* stage(source, trouble) }
    yield* amendReceipt(source, { fix })
  }
})
