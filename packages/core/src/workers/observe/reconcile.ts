import type {
  FileError,
  ProcessError,
  Reply,
  SettingsError,
  TerminalError,
  WorkerId,
  WorkerRecord,
} from "@muster/contracts"
import { Clock, Effect, Either, identity, Predicate } from "effect"
import { parseScreen, type Screen } from "../../agents/screen.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { isOpen } from "../../registry/states.ts"
import { Settings } from "../../settings/Settings.ts"
import { withDeadline } from "../../system/patience.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { type Pane, TerminalBackend } from "../../system/TerminalBackend.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import type { Observing, Sensing } from "../needs.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import {
  type Finding,
  foreign,
  found,
  type Observation,
  type Reading,
  unknown,
  type Unreadable,
} from "../runtimes/WorkerRuntime.ts"
import { folderOf, replies } from "../store/folder.ts"
import { commit, Ledger } from "../store/Ledger.ts"
import { type Outgoing, previewOf, queuedMessages } from "../store/outbox.ts"
import { readPurpose } from "../store/purpose.ts"
import { followerFor, idOf } from "../store/records.ts"
import { toWorker, worktreeOf } from "../view.ts"
import type { LookupError, SystemError } from "../Workers.ts"
import { watchLife } from "./life.ts"

/** An agent may rename or switch its branch, or move into a worktree of its own. */
const followCheckout = (
  ledger: Ledger,
): Effect.Effect<void, FileError | ProcessError | SettingsError, Sensing | Worktrees> =>
  Effect.gen(function* () {
    const { base, record } = ledger
    if (!isOpen(record)) return
    const [worktree, worktrees] = [worktreeOf(record), yield* Worktrees]
    if (worktree && record.worker_state !== "starting") {
      // A worktree that can't be read says nothing of its worker's state.
      const branch = yield* Effect.orElseSucceed(worktrees.currentBranch(worktree), () => undefined)
      if (branch !== undefined) ledger.learn({ worktree_branch: branch })
    }
    const { transcript_path: path, transcript_offset, agent_session_id } = record
    if (path === null || (path === base.transcript_path && transcript_offset === base.transcript_offset)) return
    const { enteredWorktree } = yield* followerFor(record)
    const from = agent_session_id === base.agent_session_id ? base.transcript_offset : 0
    const entered = enteredWorktree && (yield* enteredWorktree(path, from))
    if (entered !== undefined && entered !== (record.entered_worktree ?? null))
      ledger.learn({ entered_worktree: entered })
  })

interface ObserveOptions {
  /** Also read the screens of workers that signal no dialog: someone is about to act on them. */
  readonly closely?: boolean
  /** Fail if what has changed can't be logged: an act would build on it. */
  readonly mustLog?: boolean
}

/** A worker in the middle of a reading. What can't be read costs that worker's reading alone. */
interface Subject<A> {
  readonly ledger: Ledger
  readonly messages: ReadonlyArray<Outgoing>
  readonly result: A
}

const orUnknown = <A, R>(
  reading: Effect.Effect<A, SystemError, R>,
  fallback: (finding: Finding) => A,
): Effect.Effect<A, SystemError, R> =>
  Effect.catchAll(reading, (error) =>
    error._tag === "FileError" || error._tag === "TerminalError"
      ? Effect.succeed(fallback(unknown(error)))
      : Effect.fail(error),
  )

const CLOSED: Finding = { state: "closed", evidence: { source: "log", detail: "closed" } }

const present = (
  { ledger, messages, result: finding }: Subject<Finding>,
  activeAt: number,
  whyUnlogged: string | undefined,
): Effect.Effect<Observation, SystemError, Sensing> =>
  Effect.gen(function* () {
    const record = finding.unreadable ? ledger.base : ledger.record
    const folder = yield* folderOf(record.session_id)
    const purpose = yield* readPurpose(record.session_id)
    const worker = toWorker(record, { ...finding, queued: messages.map(previewOf), purpose, activeAt })
    const watch = isOpen(record) ? [folder, `${folder}/outbox`, record.transcript_path, ...(finding.watch ?? [])] : []
    const unlogged = whyUnlogged && record !== ledger.base ? { cause: whyUnlogged, replies: ledger.replies } : undefined
    return { ...finding, record, worker, messages, unlogged, watch: watch.filter(Predicate.isNotNull) }
  })

/** Compares the chosen records with the machine, and logs what has changed. With nothing new, it writes nothing. */
export const reconcile = (
  choose: (record: WorkerRecord) => boolean,
  options: ObserveOptions = {},
): Effect.Effect<ReadonlyArray<Observation>, SystemError, Observing> =>
  Effect.gen(function* () {
    const { events } = yield* Settings.current
    const terminal = yield* TerminalBackend
    const chosen = Effect.map((yield* SessionRegistry).list, (records) => records.filter(choose))
    // Outboxes come first: a message that has left one has begun a turn, which the rest of the reading then sees.
    const outboxes = new Map<WorkerId, Either.Either<ReadonlyArray<Outgoing>, FileError>>()
    for (const { session_id: id } of (yield* chosen).filter(isOpen))
      outboxes.set(id, yield* Effect.either(queuedMessages(id)))
    const records = yield* chosen
    // One call for each terminal server that holds a live worker.
    const panesOf = yield* Effect.cachedFunction(terminal.list)
    const now = yield* Clock.currentTimeMillis
    const readings = yield* Effect.forEach(records, (record) => {
      const ledger = new Ledger(record, now)
      const outbox = outboxes.get(record.session_id) ?? Either.right([])
      const reading = isOpen(record)
        ? Effect.matchEffect(runtimeOf(record), {
            onFailure: (error) => Effect.succeed(found(foreign(error))),
            onSuccess: ({ sense }) =>
              Effect.zipRight(outbox, sense(ledger, panesOf(record.terminal_server), options.closely ?? false)),
          })
        : Effect.succeed(found(CLOSED))
      const messages = Either.getOrElse(outbox, () => [])
      return Effect.map(orUnknown(reading, found), (result): Subject<Reading> => ({ ledger, messages, result }))
    })
    const wanted = readings.flatMap(({ result }) => result.capture ?? [])
    const screens = wanted.length === 0 ? Either.right([]) : yield* Effect.either(terminal.capture(wanted))
    const screenOf = (pane: Pane | undefined): Either.Either<Screen | undefined, TerminalError> =>
      pane ? Either.map(screens, (all) => parseScreen(all[wanted.indexOf(pane)] ?? "")) : Either.right(undefined)
    const findings = yield* Effect.forEach(readings, ({ result: { capture, finish }, ...subject }) =>
      Effect.map(
        orUnknown(
          Effect.tap(Effect.flatMap(screenOf(capture), finish), ({ unreadable }) =>
            unreadable ? Effect.void : followCheckout(subject.ledger),
          ),
          identity,
        ),
        (result) => ({
          ...subject,
          result,
        }),
      ),
    )
    const whole = findings.filter(({ result }) => result.unreadable === undefined)
    const activeAt = yield* watchLife(whole, events.stale_threshold_minutes)
    const committing = commit(whole.map(({ ledger }) => ledger))
    // Seeing doesn't depend on writing, and hardly waits for it.
    const logged = options.mustLog ? Either.right(yield* committing) : yield* Effect.either(withDeadline(0)(committing))
    // Logged or not, a reading of a record that has moved on meanwhile mixes two moments, and may show a crash that wasn't.
    const isCurrent = Either.isRight(logged) ? logged.right : JSON.stringify(yield* chosen) === JSON.stringify(records)
    if (!isCurrent) return yield* reconcile(choose, options)
    const whyUnlogged = Either.isLeft(logged) ? logged.left.message : undefined
    return yield* Effect.forEach(findings, (finding) =>
      present(finding, activeAt.get(finding.ledger) ?? 0, whyUnlogged),
    )
  })

/** One worker, read closely. It is `unknown` if it can't be read. */
export const readWorker = (
  id: WorkerId,
  options: ObserveOptions = { closely: true },
): Effect.Effect<Observation, SystemError, Observing> =>
  Effect.flatMap(
    reconcile(({ session_id }) => session_id === id, options),
    ([seen]) => (seen ? Effect.succeed(seen) : Effect.dieMessage(`Worker ${id} has left the registry.`)),
  )

const readable = (seen: Observation): Effect.Effect<Observation, Unreadable> => seen.unreadable ?? Effect.succeed(seen)

/** `readWorker`, for a caller who only watches: a worker that can't be read is a failure. */
export const inspect = (id: WorkerId, options?: ObserveOptions): Effect.Effect<Observation, SystemError, Observing> =>
  Effect.flatMap(readWorker(id, options), readable)

/** `inspect`, for a caller who would act: what it shows is in the log. */
export const observe = (
  id: WorkerId,
  options: ObserveOptions = { closely: true },
): Effect.Effect<Observation, SystemError, Observing> => inspect(id, { ...options, mustLog: true })

/** The reply of one of its turns that have ended, if that is still kept. */
export const replyOf = (
  { record, unlogged }: Observation,
  turn: string,
): Effect.Effect<Reply | undefined, FileError, FileReader | Settings> => {
  const [, reply] = unlogged?.replies.findLast(([key]) => key === turn) ?? []
  return reply ? Effect.succeed(reply) : replies.read(record.session_id, turn)
}

/** The worker's id, for a caller about to take its lock. A launch that was killed shows only while that lock is free. */
export const settledId = (ref: string): Effect.Effect<WorkerId, LookupError, Observing> =>
  Effect.tap(idOf(ref), (id) =>
    Effect.flatMap(readWorker(id, {}), (seen) => (seen.isForeign ? readable(seen) : Effect.void)),
  )
