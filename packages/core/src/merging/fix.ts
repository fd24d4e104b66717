import { explain } from "@muster/contracts"
import { Effect, Random } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { hasEnded } from "../registry/states.ts"
import { budgetRefusal } from "../workers/budget.ts"
import { commandFor } from "../workers/refusals.ts"
import { Workers } from "../workers/Workers.ts"
import { Blocked, type Job, type Outcome, requireTarget, syncMessage, whyNotAtRest } from "./job.ts"
import type { SyncOptions } from "./Merging.ts"
import { amendReceipt, readReceipt, type Receipt } from "./receipts.ts"

/** Hands a conflict or a failed check back to the worker. Muster runs git for it, which its permissions may forbid. */

type Fix = NonNullable<Receipt["fix"]>

const MOST_TRIES = 2
/** Enough for a test runner's summary, at a small part of a model's context. */
const OUTPUT_SENT = 6000
const FILES_NAMED = 100

/** No message may hold control characters, and colours mean nothing to a model. */
// eslint-disable-next-line no-control-regex -- an escape sequence starts with one
const plain = (text: string): string => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]|(?![\n\t])[\p{Cc}\p{Cs}]/gu, "")

const conflictMessage = (into: string, files: ReadonlyArray<string>): string =>
  [
    `Your work conflicts with ${into}, which has been merged into your worktree. These files have conflicts:`,
    "",
    ...files.slice(0, FILES_NAMED).map((file) => `- ${file}`),
    ...(files.length > FILES_NAMED ? [`- and ${files.length - FILES_NAMED} more`] : []),
    "",
    "Resolve each so that the changes of both sides still work, and leave no conflict markers. To keep a file as it is, `git add` it.",
    "Don't abort the merge. What you leave uncommitted will be committed for you.",
  ].join("\n")

const checkMessage = (into: string, { reason, output }: Outcome): string =>
  [
    `Your work was merged with ${into}, and did not pass. ${reason} Its output ends:`,
    "",
    (output ?? "").slice(-OUTPUT_SENT).trimEnd(),
    "",
    `Your worktree now holds that merged result. Fix the cause there. What you leave uncommitted will be committed for you.`,
  ].join("\n")

/** Puts the trouble into the worktree, and gives the words for it. */
const stage = Effect.fnUntraced(function* (job: Job, outcome: Outcome) {
  const { branch = "", unfinished, uncommitted } = yield* job.branch.read
  const options = { message: syncMessage(job, branch), leaveConflicts: true }
  const isClean = unfinished === undefined && uncommitted.length === 0
  const found = isClean ? yield* job.branch.takeIn(yield* requireTarget(job), options) : []
  const conflicts = found.length > 0 ? found : (outcome.conflicts ?? [])
  return plain(
    conflicts.length > 0 ? conflictMessage(job.target.into, conflicts) : checkMessage(job.target.into, outcome),
  )
})

const awaitAnswer = Effect.fnUntraced(function* (job: Job, { run, tries }: Fix, message: string) {
  yield* job.report("fixing", `Handed back to ${job.name} (try ${tries} of ${MOST_TRIES}).`)
  const options = { wait: true, key: `fix:${job.id}:${run}:${tries}` }
  const { worker, reply } = yield* (yield* Workers)
    .send(job.id, message, options)
    .pipe(Effect.tapErrorTag("DeliveryError", () => amendReceipt(job, { fix: { run, tries } })))
  if (reply === undefined)
    return yield* new Blocked({ message: `${whyNotAtRest(worker) ?? ""} Then run this again to go on with the fix.` })
  yield* amendReceipt(job, { fix: { run, tries, isUnsettled: true } })
  if (reply.outcome !== "completed")
    return yield* new Blocked({
      message: `${job.name}'s turn ${reply.outcome === "failed" ? `failed: ${reply.text}` : "was interrupted."}`,
    })
})

const withAdvice = (outcome: Outcome, advice: string): Outcome => ({
  ...outcome,
  reason: `${outcome.reason} ${advice}`,
})

/** Repeats `attempt` as the options allow. It is told whether to commit what the worker left. */
export const withFixes = Effect.fnUntraced(function* <E, R>(
  job: Job,
  options: SyncOptions,
  attempt: (mayCommit: boolean) => Effect.Effect<Outcome, E, R>,
) {
  const needsFix = ({ status }: Outcome): boolean => status === "conflict" || status === "check-failed"
  if (!options.fix) {
    const outcome = yield* attempt(options.commit ?? false)
    return needsFix(outcome) ? withAdvice(outcome, `--fix hands it back to ${job.name}.`) : outcome
  }
  const earlier = (yield* readReceipt(job.id))?.fix
  const wasCutShort = earlier?.message !== undefined || earlier?.isUnsettled === true
  const goesOn = earlier !== undefined && (options.key === undefined ? wasCutShort : options.key === earlier.run)
  let fix: Fix = goesOn ? earlier : { run: options.key ?? String(yield* Random.nextInt), tries: 0 }
  for (;;) {
    if (fix.message !== undefined) yield* awaitAnswer(job, fix, fix.message)
    const outcome = yield* attempt(options.commit === true || fix.tries > 0)
    const worker = needsFix(outcome) && fix.tries < MOST_TRIES ? yield* (yield* Workers).get(job.id) : undefined
    if (worker === undefined || hasEnded(worker)) {
      if (fix.tries > 0) yield* amendReceipt(job, { fix: { run: fix.run, tries: fix.tries } })
      if (!needsFix(outcome)) return outcome
      return withAdvice(
        outcome,
        worker === undefined
          ? `It was handed back ${MOST_TRIES} times.`
          : `${job.name} is ${worker.state}, so it can't fix that. Run ${commandFor("resume", worker)} first.`,
      )
    }
    // Someone may have given it other work during the check.
    const spent = yield* budgetRefusal(yield* (yield* SessionRegistry).resolve(job.id))
    const unrest = whyNotAtRest(worker) ?? (spent && explain(spent))
    if (unrest !== undefined) return withAdvice(outcome, unrest)
    fix = { run: fix.run, tries: fix.tries + 1, message: yield* stage(job, outcome) }
    yield* amendReceipt(job, { fix })
  }
})
