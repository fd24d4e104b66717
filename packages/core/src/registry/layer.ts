import {
  type EventLogError,
  type NewEvent,
  type RecoveryReport,
  type WorkerEventType,
  WorkerNotFoundError,
  type WorkerRecord,
} from "@muster/contracts"
import { Array, Effect, Either, Layer, Order, Ref } from "effect"
import { EventLog, type EventPage } from "../log/EventLog.ts"
import { emptyLedger, type Entry, type Ledger, type RecoverableEvent, replay } from "../log/ledger.ts"
import { didYouMean } from "../nearest.ts"
import { nowIso } from "../time.ts"
import { withLightSpan } from "../tracing.ts"
import { eventStateOf, withOldWords } from "./oldWords.ts"
import { recordOf } from "./record.ts"
import { planRecovery, replayFrom } from "./recover.ts"
import { SessionRegistry, type WorkerChange } from "./SessionRegistry.ts"
import { isGone, isOpen } from "./states.ts"

const bySince = Order.mapInput(Order.number, ({ state_since }: WorkerRecord) => Date.parse(state_since))
const byHavingRun = Order.mapInput(Order.boolean, ({ abandoned }: WorkerRecord) => !abandoned)

/** Of several with one name or pane, the last to have had it. A spawn that failed never had it from another. */
const newest = (records: ReadonlyArray<WorkerRecord>): WorkerRecord | undefined =>
  records.findLast((record) => !isGone(record)) ??
  records.findLast(isOpen) ??
  records.toSorted(Order.combine(byHavingRun, bySince)).at(-1)

/** A whole id, name or terminal id comes before a prefix, so that a closed worker's name never picks another. */
const resolveRef = (
  records: ReadonlyArray<WorkerRecord>,
  ref: string,
): Either.Either<WorkerRecord, WorkerNotFoundError> => {
  const typed = ref.normalize()
  const exact =
    records.find(({ session_id }) => session_id === ref) ??
    newest(records.filter(({ name }) => name.normalize() === typed)) ??
    newest(records.filter(({ terminal_id }) => terminal_id === ref || terminal_id?.replace(/^\w+:/, "") === ref))
  if (exact !== undefined) return Either.right(exact)

  const prefixed = ref === "" ? [] : records.filter(({ session_id }) => session_id.startsWith(ref))
  const [match, ...others] = prefixed.some(isOpen) ? prefixed.filter(isOpen) : prefixed
  if (match !== undefined && others.length === 0) return Either.right(match)

  const quoted = JSON.stringify(ref.slice(0, 100))
  const names = [...records.filter(isOpen), ...records].map(({ name }) => name)
  const message =
    match === undefined
      ? `No worker is called ${quoted}.${didYouMean(ref, names)}`
      : `${quoted} starts the id of several workers: ${[match, ...others].map((one) => `${one.session_id} (${one.name})`).join(", ")}. Give more of it, or the name.`
  return Either.left(
    new WorkerNotFoundError({ ref, message, advice: [{ action: "ls", options: { all: true }, to: "list them" }] }),
  )
}

interface View {
  readonly ledger: Ledger
  readonly records: ReadonlyArray<WorkerRecord>
  readonly cursor: number
}

const byAge = Order.mapInput(Order.string, ({ created_at }: WorkerRecord) => created_at)

const eventsFor = (before: ReadonlyArray<WorkerRecord>, changes: ReadonlyArray<WorkerChange>): Array<NewEvent> => {
  const states = new Map(before.map((record) => [record.session_id, eventStateOf(record.worker_state)]))
  return changes.map(({ type, record, details }) => {
    const data = { ...withOldWords(record), previous_state: states.get(record.session_id) ?? null, ...details }
    states.set(record.session_id, data.state)
    return { type, worker_id: record.session_id, data }
  })
}

const recoveredAs = ({ worker_state }: WorkerRecord): WorkerEventType =>
  worker_state === "closed" ? "worker_closed" : worker_state === "stopped" ? "worker_stopped" : "worker_started"

const make = Effect.gen(function* () {
  const log = yield* EventLog
  let view: View | undefined

  // Only a worker's last entry is checked, and only once.
  const checked = new WeakMap<Entry, WorkerRecord>()
  const check = ([id, entry]: readonly [string, Entry]): WorkerRecord => {
    const record = checked.get(entry) ?? recordOf(id, entry)
    checked.set(entry, record)
    return record
  }

  const advance = (from: Ledger, { events, cursor }: EventPage): View => {
    const ledger = replay(from, events)
    view = { ledger, records: [...ledger.entries].map(check).sort(byAge), cursor }
    return view
  }

  const reload = Effect.map(log.latest, (page) => advance(emptyLedger, page))

  const catchUp: Effect.Effect<View, EventLogError> = Effect.suspend(() => {
    const known = view
    if (known === undefined) return reload
    return log.read({ after: known.cursor }).pipe(
      Effect.flatMap((page) => {
        if (page.cursor === known.cursor) return Effect.succeed(known)
        // A log that ends earlier than it did has been replaced.
        return page.cursor < known.cursor ? reload : Effect.succeed(advance(known.ledger, page))
      }),
      Effect.catchTag("CursorPrunedError", () => reload),
    )
  })

  /** Logs what `decide` makes of the newest view, under the log's lock, and gives its result. */
  const transact = <A, E>(
    initial: A,
    decide: (view: View) => Effect.Effect<readonly [A, ReadonlyArray<NewEvent>], E>,
  ): Effect.Effect<A, E | EventLogError> =>
    Effect.gen(function* () {
      const result = yield* Ref.make(initial)
      yield* log.appendWith(
        Effect.flatMap(Effect.flatMap(catchUp, decide), ([value, events]) => Effect.as(Ref.set(result, value), events)),
      )
      return yield* result
    })

  const recoverFromEvents = Effect.fn("SessionRegistry.recoverFromEvents")(function* (
    snapshot: RecoverableEvent | null,
    events: ReadonlyArray<RecoverableEvent>,
  ) {
    const timestamp = yield* nowIso
    const theirs = replayFrom(snapshot, events)
    return yield* transact<RecoveryReport, never>({ added: 0, skipped: 0, closed: 0, timestamp }, ({ ledger }) => {
      const { added, report } = planRecovery(ledger, theirs, timestamp)
      const logged = added.map(({ record, entry }) => ({
        type: recoveredAs(record),
        worker_id: record.session_id,
        data: { ...entry, ...withOldWords(record), recovered: true, previous_state: null, reason: "recovered" },
      }))
      return Effect.succeed([report, logged])
    })
  })

  return SessionRegistry.of({
    list: Effect.map(catchUp, ({ records }) => records).pipe(withLightSpan("SessionRegistry.list")),
    resolve: (ref) =>
      Effect.flatMap(catchUp, ({ records }) => resolveRef(records, ref)).pipe(withLightSpan("SessionRegistry.resolve")),
    update: (decide) =>
      transact(Array.empty<WorkerChange>(), ({ records }) =>
        Effect.map(decide(records), (changes) => [[...changes], eventsFor(records, changes)] as const),
      ).pipe(Effect.withSpan("SessionRegistry.update")),
    recoverFromEvents,
  })
})

/** The registry of whichever `EventLog` it is given. */
export const layerSessionRegistry: Layer.Layer<SessionRegistry, never, EventLog> = Layer.effect(SessionRegistry, make)
