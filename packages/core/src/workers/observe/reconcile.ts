import type { FileError, Worker, WorkerId, WorkerNotFoundError, WorkerRecord } from "@muster/contracts"
import { Clock, Effect, Either, Predicate } from "effect"
import { parseScreen } from "../../agents/screen.ts"
import { isOpen } from "../../registry/states.ts"
import { Settings } from "../../settings/Settings.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { type Pane, TerminalBackend } from "../../system/TerminalBackend.ts"
import type { Task, TaskContext } from "../context.ts"
import { folderOf, forgetOldest, makeFolder, replies } from "../folder.ts"
import { type Outgoing, previewOf, queuedMessages } from "../outbox.ts"
import { idOf } from "../records.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { toWorker } from "../view.ts"
import { lastWrittenAt } from "./activity.ts"
import type { Finding } from "./finding.ts"
import { lookAtHeadless } from "./headless.ts"
import { found, type Look, lookAtInteractive } from "./interactive.ts"
import { Ledger } from "./Ledger.ts"

export interface Observation extends Finding {
  readonly record: WorkerRecord
  readonly worker: Worker
  readonly messages: ReadonlyArray<Outgoing>
  /** Files whose change may change the worker. */
  readonly watch: ReadonlyArray<string>
}

export interface ObserveOptions {
  /** Also read the screens of workers that signal no dialog: someone is about to act on them. */
  readonly closely?: boolean
}

/** One call for each terminal server that may hold a live worker. */
const panesOf = (records: ReadonlyArray<WorkerRecord>): Task<ReadonlyArray<Pane>> =>
  Effect.gen(function* () {
    const [terminal, processes] = [yield* TerminalBackend, yield* ProcessTracker]
    const servers = new Set<string | null>()
    for (const { mode, process, terminal_server } of records.filter(isOpen)) {
      if (mode !== "terminal" || process === null || servers.has(terminal_server)) continue
      if (yield* processes.isAlive(process)) servers.add(terminal_server)
    }
    return (yield* Effect.forEach(servers, terminal.list)).flat()
  })

const lookAt = (ledger: Ledger, panes: ReadonlyArray<Pane>, closely: boolean): Task<Look> => {
  if (!isOpen(ledger.record))
    return Effect.succeed(found({ state: "closed", evidence: { source: "log", detail: "closed" } }))
  return ledger.record.mode === "headless"
    ? Effect.map(lookAtHeadless(ledger), found)
    : lookAtInteractive(ledger, panes, closely)
}

/** Logs the changes, unless one of those workers was changed meanwhile: whoever saw a change first has logged it. */
export const commit = (ledgers: ReadonlyArray<Ledger>): Task<boolean> =>
  Effect.gen(function* () {
    const changed = ledgers.filter(({ changes }) => changes.length > 0)
    if (changed.length === 0) return true
    const context = yield* Effect.context<TaskContext>()
    const saveReplies = ({ base: { session_id: id }, replies: ended }: Ledger): Task<void> =>
      Effect.forEach(
        ended,
        ([turn, reply]) => Effect.all([makeFolder(id), replies.write(id, turn, reply), forgetOldest(replies, id)]),
        { discard: true },
      )
    let isWhole = true
    yield* (yield* SessionRegistry).update((records) => {
      const isCurrent = ({ base }: Ledger): boolean =>
        JSON.stringify(records.find(({ session_id }) => session_id === base.session_id)) === JSON.stringify(base)
      const current = changed.filter(isCurrent)
      isWhole = current.length === changed.length
      return Effect.forEach(current, saveReplies).pipe(
        Effect.as(current.flatMap(({ changes }) => changes)),
        Effect.provide(context),
      )
    })
    return isWhole
  })

/** A worker in the middle of a look. Files that can't be read cost that worker's look alone. */
interface Subject<A> {
  readonly ledger: Ledger
  readonly messages: ReadonlyArray<Outgoing>
  readonly result: Either.Either<A, FileError>
}

const orUnreadable = <A>(reading: Task<A>): Task<Either.Either<A, FileError>> =>
  Effect.catchTag(Effect.map(reading, Either.right), "FileError", (error) => Effect.succeed(Either.left(error)))

const present = ({ ledger, messages, result }: Subject<Finding>, staleMinutes: number): Task<Observation> =>
  Effect.gen(function* () {
    const record = Either.isRight(result) ? ledger.record : ledger.base
    const finding = Either.getOrElse(result, (unreadable): Finding => ({
      state: isOpen(record) ? "unknown" : "closed",
      evidence: { source: "log", detail: unreadable.message },
      unreadable,
    }))
    const folder = yield* folderOf(record.session_id)
    const staleBefore = ledger.now - staleMinutes * 60_000
    const writtenAt = Either.getOrElse(yield* orUnreadable(lastWrittenAt(record, staleBefore)), () => 0)
    const worker = toWorker(record, { ...finding, queued: messages.map(previewOf), writtenAt, staleBefore })
    const watch = isOpen(record) ? [folder, `${folder}/outbox`, record.transcript_path, ...(finding.watch ?? [])] : []
    return { ...finding, record, worker, messages, watch: watch.filter(Predicate.isNotNull) }
  })

/** Compares the chosen records with the machine, and logs what has changed. With nothing new, it writes nothing. */
export const reconcile = (
  choose: (record: WorkerRecord) => boolean,
  options: ObserveOptions = {},
): Task<ReadonlyArray<Observation>> =>
  Effect.gen(function* () {
    const { events } = yield* (yield* Settings).current
    const chosen = Effect.map((yield* SessionRegistry).list, (records) => records.filter(choose))
    // Outboxes come first: a message that has left one has begun a turn, which the rest of the look then sees.
    const outboxes = new Map<WorkerId, Either.Either<ReadonlyArray<Outgoing>, FileError>>()
    for (const { session_id: id } of (yield* chosen).filter(isOpen))
      outboxes.set(id, yield* orUnreadable(queuedMessages(id)))
    const records = yield* chosen
    const panes = yield* panesOf(records)
    const now = yield* Clock.currentTimeMillis
    const looks = yield* Effect.forEach(records, (record): Task<Subject<Look>> => {
      const ledger = new Ledger(record, now)
      const outbox = outboxes.get(record.session_id) ?? Either.right([])
      const look = orUnreadable(Effect.zipRight(outbox, lookAt(ledger, panes, options.closely ?? false)))
      return Effect.map(look, (result) => ({ ledger, messages: Either.getOrElse(outbox, () => []), result }))
    })
    const wanted = looks.flatMap(({ result }) => Either.getOrUndefined(result)?.capture ?? [])
    const screens = wanted.length === 0 ? [] : (yield* (yield* TerminalBackend).capture(wanted)).map(parseScreen)
    const finish = ({ capture, finish }: Look): Task<Finding> => finish(capture && screens[wanted.indexOf(capture)])
    const findings = yield* Effect.forEach(looks, (look) =>
      Effect.map(orUnreadable(Effect.flatMap(look.result, finish)), (result) => ({ ...look, result })),
    )
    const whole = findings.filter(({ result }) => Either.isRight(result))
    if (!(yield* commit(whole.map(({ ledger }) => ledger)))) return yield* reconcile(choose, options)
    return yield* Effect.forEach(findings, (finding) => present(finding, events.stale_threshold_minutes))
  })

/** One worker, looked at closely. It is `unknown` if its files can't be read. */
export const glance = (id: WorkerId, options: ObserveOptions = { closely: true }): Task<Observation> =>
  Effect.flatMap(
    reconcile(({ session_id }) => session_id === id, options),
    ([seen]) => (seen ? Effect.succeed(seen) : Effect.dieMessage(`Worker ${id} has left the registry.`)),
  )

export const readable = (seen: Observation): Effect.Effect<Observation, FileError> =>
  seen.unreadable ?? Effect.succeed(seen)

/** `glance`, for a caller who would wait or act: files that can't be read are a failure. */
export const observe = (id: WorkerId, options?: ObserveOptions): Task<Observation> =>
  Effect.flatMap(glance(id, options), readable)

/** The worker's id, for a caller about to take its lock. A launch that was killed shows only while that lock is free. */
export const settledId = (ref: string): Task<WorkerId, WorkerNotFoundError> =>
  Effect.tap(idOf(ref), (id) => glance(id, {}))
