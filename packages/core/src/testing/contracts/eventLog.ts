import type { LogEvent, NewEvent } from "@muster/contracts"
import { Array, Effect, Stream } from "effect"
import { EventLog } from "../../log/EventLog.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"

const note = (text: string): NewEvent => ({ type: "note", worker_id: null, data: { text } })
const isNote = ({ type }: LogEvent): boolean => type === "note"
const texts = (events: Iterable<LogEvent>): ReadonlyArray<unknown> =>
  [...events].filter(isNote).map(({ data }) => data.text)

/** What every `EventLog` must do. */
export const eventLogContract: ReadonlyArray<ContractCase<EventLog>> = [
  {
    name: "a new log is empty, and an empty batch leaves it so",
    run: Effect.gen(function* () {
      const log = yield* EventLog
      yield* log.append([])
      yield* expectEqual(yield* log.read(), { events: [], cursor: 0, damagedLines: 0 })
      yield* expectEqual(yield* log.latest, { events: [], cursor: 0, damagedLines: 0 })
    }),
  },
  {
    name: "gives back what was appended, unknown types and awkward text included",
    run: Effect.gen(function* () {
      const log = yield* EventLog
      const batch = [
        note('a\nb\u2028"c"\0 🙂'),
        { type: "from_the_future", worker_id: "ab", data: { deep: [{ x: 1 }] } },
      ]
      const added = yield* log.append(batch)
      yield* expectEqual(
        added.map(({ seq, ts, ...event }) => event),
        batch,
      )
      yield* expectEqual((yield* log.read()).events.slice(-2), added)
    }),
  },
  {
    name: "reads on from a cursor, a time, or the newest few",
    run: Effect.gen(function* () {
      const log = yield* EventLog
      const [first] = yield* log.append([note("one")])
      const { cursor } = yield* log.read()
      yield* expectEqual((yield* log.read({ after: cursor })).events, [])
      yield* log.append([note("two"), note("three")])
      const since = Date.parse(first?.ts ?? "")
      yield* expectEqual(texts((yield* log.read({ after: cursor })).events), ["two", "three"])
      yield* expectEqual(texts((yield* log.read({ since })).events), ["one", "two", "three"])
      yield* expectEqual(yield* log.read({ since: since + 1e9 }), { events: [], cursor: cursor + 2, damagedLines: 0 })
      yield* expectEqual(texts((yield* log.read({ limit: 1 })).events), ["three"])
    }),
  },
  {
    name: "lets one writer at a time decide, and numbers events in order",
    run: Effect.gen(function* () {
      const log = yield* EventLog
      const next = log.appendWith(Effect.map(log.read(), ({ events }) => [note(`${texts(events).length}`)]))
      yield* Effect.all(Array.replicate(next, 12), { concurrency: "unbounded" })
      const { events } = yield* log.read()
      yield* expectEqual(texts(events), Array.makeBy(12, String))
      yield* expectTrue(
        events.every(({ seq }, at) => seq > (events[at - 1]?.seq ?? 0)),
        "seq to rise",
      )
    }),
  },
  {
    name: "appends nothing and frees the lock when the decision fails",
    run: Effect.gen(function* () {
      const log = yield* EventLog
      yield* expectEqual<unknown>(yield* Effect.flip(log.appendWith(Effect.fail("taken"))), "taken")
      yield* log.append([note("after")])
      yield* expectEqual(texts((yield* log.read()).events), ["after"])
    }),
  },
  {
    name: "starts `latest` at the last snapshot, which holds the workers",
    run: Effect.gen(function* () {
      const log = yield* EventLog
      yield* log.append([{ type: "worker_started", worker_id: "ab", data: { name: "ada" } }, note("before")])
      yield* log.snapshot
      yield* log.append([note("after")])
      const [snapshot, ...rest] = (yield* log.latest).events
      yield* expectEqual([snapshot?.type, snapshot?.data.count, texts(rest)], ["snapshot", 1, ["after"]])
    }),
  },
  {
    name: "follows past events and then new ones, each once",
    run: Effect.gen(function* () {
      const log = yield* EventLog
      yield* log.append([note("0")])
      // Each event prompts the next, so all but the first arrive while the stream runs.
      const followed = yield* log.follow().pipe(
        Stream.filter(isNote),
        Stream.tap(({ data }) => (data.text === "3" ? Effect.void : log.append([note(`${Number(data.text) + 1}`)]))),
        Stream.take(4),
        Stream.runCollect,
      )
      yield* expectEqual(texts(followed), ["0", "1", "2", "3"])
    }),
  },
]
