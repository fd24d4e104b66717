import type { Worker, WorkerId, WorkerNotFoundError, WorkerRecord } from "@muster/contracts"
import { Clock, Effect, Predicate } from "effect"
import { parseScreen } from "../../agents/screen.ts"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { type Pane, TerminalBackend } from "../../system/TerminalBackend.ts"
import type { Task } from "../context.ts"
import { folderOf, forgetOldest, makeFolder, replies } from "../folder.ts"
import { isOpen } from "../names.ts"
import { type Outgoing, previewOf, queuedMessages } from "../outbox.ts"
import { idOf } from "../records.ts"
import { SessionRegistry } from "../SessionRegistry.ts"
import { toWorker } from "../view.ts"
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
    const context = yield* Effect.context<Effect.Effect.Context<Task<void>>>()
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

const present = ({ record, now }: Ledger, finding: Finding, staleMinutes: number): Task<Observation> =>
  Effect.gen(function* () {
    const { session_id: id, transcript_path: transcript } = record
    const folder = yield* folderOf(id)
    const messages = isOpen(record) ? yield* queuedMessages(id) : []
    const inTurn = transcript !== null && record.open_turn !== null
    const writtenAt = inTurn ? ((yield* (yield* FileReader).stat(transcript))?.mtimeMs ?? 0) : 0
    const seen = { ...finding, queued: messages.map(previewOf), writtenAt, staleBefore: now - staleMinutes * 60_000 }
    const watch = isOpen(record) ? [folder, `${folder}/outbox`, transcript, ...(finding.watch ?? [])] : []
    return { ...finding, record, worker: toWorker(record, seen), messages, watch: watch.filter(Predicate.isNotNull) }
  })

/** Compares the chosen records with the machine, and logs what has changed. With nothing new, it writes nothing. */
export const reconcile = (
  choose: (record: WorkerRecord) => boolean,
  options: ObserveOptions = {},
): Task<ReadonlyArray<Observation>> =>
  Effect.gen(function* () {
    const { events } = yield* (yield* Settings).current
    const records = (yield* (yield* SessionRegistry).list).filter(choose)
    const panes = yield* panesOf(records)
    const now = yield* Clock.currentTimeMillis
    const looks = yield* Effect.forEach(records, (record) => {
      const ledger = new Ledger(record, now)
      return Effect.map(lookAt(ledger, panes, options.closely ?? false), (look) => ({ ...look, ledger }))
    })
    const wanted = looks.flatMap(({ capture }) => capture ?? [])
    const screens = wanted.length === 0 ? [] : (yield* (yield* TerminalBackend).capture(wanted)).map(parseScreen)
    const findings = yield* Effect.forEach(looks, ({ capture, finish, ledger }) =>
      Effect.map(finish(capture && screens[wanted.indexOf(capture)]), (finding) => ({ finding, ledger })),
    )
    if (!(yield* commit(looks.map(({ ledger }) => ledger)))) return yield* reconcile(choose, options)
    return yield* Effect.forEach(findings, ({ ledger, finding }) =>
      present(ledger, finding, events.stale_threshold_minutes),
    )
  })

/** One worker, looked at closely. */
export const observe = (id: WorkerId, options: ObserveOptions = { closely: true }): Task<Observation> =>
  Effect.flatMap(
    reconcile(({ session_id }) => session_id === id, options),
    ([seen]) => (seen ? Effect.succeed(seen) : Effect.dieMessage(`Worker ${id} has left the registry.`)),
  )

/** The worker's id, for a caller about to take its lock. A launch that was killed shows only while that lock is free. */
export const settledId = (ref: string): Task<WorkerId, WorkerNotFoundError> =>
  Effect.tap(idOf(ref), (id) => observe(id, {}))
