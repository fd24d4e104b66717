import { Clock, Effect, Random } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { someOf } from "../../someOf.ts"
import { FileLock } from "../../system/FileLock.ts"
import { CHECK_PORT, PORTS_EACH } from "../../worktrees/commands.ts"
import type { CheckResult, Report, Scratch } from "../Branches.ts"
import { fileNameFor, mergesFolder } from "../receipts.ts"
import type { Outcome } from "../source.ts"
import { changeState, type Line, readState, type Run, type State } from "./files.ts"
import { nextMove } from "./policy.ts"

/** Runs checks, and remembers what they gave, so that none is run twice but to tell flaky from red. */

const RUNS_KEPT = 300
const OUTPUTS_KEPT = 16
/** What a check needs outside the repository may change, so a pass doesn't count for ever. */
const PASS_MS = 6 * 60 * 60_000

export const keyOf = (tree: string, checks: ReadonlyArray<string>): string => `${tree} ${checks.join("\n")}`

/** The runs that count now, by their key. */
export const runsIn = Effect.fnUntraced(function* ({ runs }: State, waiting: ReadonlyArray<string>) {
  const now = yield* Clock.currentTimeMillis
  const counts = ({ passed, at, tickets }: Run): boolean =>
    passed ? Math.abs(now - at) < PASS_MS : tickets.some((ticket) => waiting.includes(ticket))
  const byKey = new Map<string, Array<Run>>()
  for (const run of runs.filter(counts)) byKey.set(run.key, [...(byKey.get(run.key) ?? []), run])
  return (key: string): ReadonlyArray<Run> => byKey.get(key) ?? []
})

/** Waits for one of the repository's `checks_at_once`, and gives ports that no other check has. */
export const takeSlot = Effect.fnUntraced(function* (root: string) {
  const [locks, folder] = [yield* FileLock, yield* mergesFolder]
  const { checks_at_once } = (yield* Settings.current).worktrees
  const slots = Array.from({ length: checks_at_once }, (_, slot) => `${folder}/${fileNameFor(root)}.check-${slot}.lock`)
  if (!(yield* Effect.exists(slots, locks.tryAcquire))) yield* locks.acquire(slots[0] ?? "")
  let port = CHECK_PORT
  while (!(yield* locks.tryAcquire(`${folder}/port-${port}.lock`))) port -= PORTS_EACH
  return port
})

export interface Subject {
  readonly commit: string
  /** The target, on which `commit` is built. */
  readonly onto: string
  readonly checks: ReadonlyArray<string>
  readonly sandbox: boolean
}

interface Occasion {
  readonly round: number
  readonly tickets: ReadonlyArray<string>
  readonly report?: Report
  /** One that no check has run in. */
  readonly scratch?: Scratch | undefined
}

const runOnce = Effect.fnUntraced(function* (
  { repo }: Line,
  { commit, checks, sandbox }: Subject,
  { report, scratch }: Partial<Occasion>,
) {
  const port = yield* takeSlot(repo.root)
  return yield* (scratch ?? (yield* repo.scratch(commit, sandbox))).check(
    commit,
    checks,
    port,
    report ?? (() => Effect.void),
  )
}, Effect.scoped)

/** The tracked files that the check changes on the target too, such as a time stamp. Those are no matter of the work's. */
const alwaysEdited = Effect.fnUntraced(function* (line: Line, subject: Subject, occasion: Occasion) {
  const [target, { runs }] = [{ ...subject, commit: subject.onto }, yield* readState(line.folder)]
  const key = keyOf(yield* line.repo.treeOf(subject.onto), subject.checks)
  const known = runs.findLast((run) => run.key === key)
  return (known ?? (yield* noteRun(line, target, occasion, yield* runOnce(line, target, {})))).edited
})

export const check = Effect.fnUntraced(function* (line: Line, subject: Subject, occasion: Occasion) {
  const result = yield* runOnce(line, subject, occasion)
  const { edited, failure } = result
  const isMoot = failure !== undefined || edited.length === 0 || subject.commit === subject.onto
  const usual = isMoot ? edited : yield* alwaysEdited(line, subject, occasion)
  const mended = edited.filter((file) => !usual.includes(file))
  const changedFiles = `The check changed ${someOf(mended)}, so what passed is not what would land. Run it, and keep its changes.`
  return yield* noteRun(line, subject, occasion, mended.length > 0 ? { ...result, failure: changedFiles } : result)
})

const noteRun = Effect.fnUntraced(function* (
  line: Line,
  { commit, checks }: Subject,
  { round, tickets }: Occasion,
  { failure, exit, output, edited }: CheckResult,
) {
  const key = keyOf(yield* line.repo.treeOf(commit), checks)
  const at = yield* Clock.currentTimeMillis
  const isSetUp = exit?.of === "set-up" || undefined
  const run: Run = { key, round, at, passed: failure === undefined, tickets, failure, isSetUp, output, edited }
  let isNews = false
  yield* changeState(line.folder, ({ runs, flaky }) => {
    const hasFailed = runs.some(
      (other) => other.key === key && !other.passed && other.tickets.some((one) => tickets.includes(one)),
    )
    isNews = run.passed && hasFailed && flaky !== checks.join()
    const kept = [...runs, run].slice(-RUNS_KEPT)
    return {
      runs: kept.map((one, at) => (at < kept.length - OUTPUTS_KEPT ? { ...one, output: undefined } : one)),
      flaky: isNews ? checks.join() : flaky,
    }
  })
  if (isNews)
    yield* Effect.logWarning(
      `The check \`${checks.join(" && ")}\` is flaky: it failed, and then passed on the same files.`,
    )
  return run
})

/** How a change ends whose runs have all failed. */
export const failedCheck = (
  { target }: Line,
  onto: string,
  kind: "blame" | "red",
  runs: ReadonlyArray<Run>,
): Outcome => {
  const { failure = "", output = "", isSetUp } = runs.at(-1) ?? {}
  if (kind === "blame") return { status: "check-failed", reason: failure, output }
  return {
    status: "check-failed",
    because: isSetUp ? "setup" : "red",
    base: onto,
    reason: `${failure} It fails on ${target.into} by itself too.`,
    output,
  }
}

/** For a commit that is in no line: asks `decide` what to run next, given the runs of it and of the target. */
const runUntil = Effect.fnUntraced(function* <A>(
  line: Line,
  subject: Subject,
  decide: (own: ReadonlyArray<Run>, target: ReadonlyArray<Run>) => { readonly run: string } | { readonly result: A },
) {
  const tickets = [`alone.${yield* Random.nextInt}`]
  const keys = (yield* Effect.forEach([subject.commit, subject.onto], line.repo.treeOf)).map((tree) =>
    keyOf(tree, subject.checks),
  )
  for (;;) {
    const [own = [], target = []] = keys.map(yield* runsIn(yield* readState(line.folder), tickets))
    const next = decide(own, target)
    if ("result" in next) return next.result
    const { round } = yield* changeState(line.folder, (state) => ({ round: state.round + 1 }))
    yield* check(line, { ...subject, commit: next.run }, { round, tickets })
  }
})

/** Whether the commit passes, at the first try or the second. */
export const passesOnce = Effect.fnUntraced(function* (line: Line, subject: Subject) {
  return yield* runUntil(line, subject, (runs) => {
    const passed = runs.some((run) => run.passed)
    return passed || runs.length >= 2 ? { result: passed } : { run: subject.commit }
  })
})

/** Judges one commit as the line would, and lands nothing. Undefined if it passes. */
export const judgeAlone = Effect.fnUntraced(function* (line: Line, subject: Subject) {
  return yield* runUntil<Outcome | undefined>(line, subject, (own, target) => {
    const runsOf = ({ length }: ReadonlyArray<string>): ReadonlyArray<Run> => (length === 0 ? target : own)
    const move = nextMove({ waiting: [subject.commit], runsOf, slots: 1, batch: 1, landed: 0, blamed: 0 })
    if (move.kind === "check") return { run: move.chains[0]?.[0] ?? subject.onto }
    return { result: move.kind === "land" ? undefined : failedCheck(line, subject.onto, move.kind, own) }
  })
})
