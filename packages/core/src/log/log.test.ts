import { Error as PlatformError, FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { type LogEvent, type NewEvent, WorkerId, type WorkerState } from "@muster/contracts"
import { Clock, type Duration, Effect, FastCheck, Fiber, Layer, Stream, TestClock, type Utils } from "effect"
import { layerSessionRegistry } from "../registry/layer.ts"
import { newRecord } from "../registry/record.ts"
import { takeLock, withDeadline } from "../system/patience.ts"
import { layerFileLockMemory, layerFilesMemory, layerSettingsMemory } from "../testing/index.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { listArchives } from "./archives.ts"
import { EventLog } from "./EventLog.ts"
import { layerEventLog } from "./layer.ts"
import { emptyLedger, replay, snapshotOf } from "./ledger.ts"
import { pruneEvents } from "./prune.ts"

const HOME = "/muster"
const FILE = `${HOME}/events.jsonl`

const disk = Layer.mergeAll(layerFilesMemory, layerFileLockMemory, layerSettingsMemory({ home: HOME }))
const services = Layer.provideMerge(layerSessionRegistry, layerEventLog)
const everything = Layer.provideMerge(services, disk)
const test = <Step extends Utils.YieldWrap<Effect.Effect<unknown, unknown, Layer.Layer.Success<typeof everything>>>>(
  name: string,
  body: () => Generator<Step, void, never>,
) => it.effect(name, () => Effect.provide(Effect.gen(body), everything))

const note = (text: string, padding = 0): NewEvent => ({
  type: "note",
  worker_id: null,
  data: { text, padding: "x".repeat(padding) },
})
const append = (...events: Array<NewEvent>) => Effect.flatMap(EventLog, (log) => log.append(events))
const texts = (events: Iterable<LogEvent>) => [...events].flatMap(({ data }) => data.text ?? [])
const read = (query = {}) => Effect.flatMap(EventLog, (log) => log.read(query))
const archives = Effect.map(listArchives(HOME), (all) => all.map(({ name }) => name))
const edit = (path: string, change: (text: string) => string) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    yield* fs.writeFileString(path, change(yield* fs.readFileString(path)))
  })
const put = (name: string, worker_state: WorkerState, coordinator_annotation: string | null = null) =>
  Effect.gen(function* () {
    const created_at = new Date(yield* Clock.currentTimeMillis).toISOString()
    const record = newRecord({ session_id: WorkerId.make(name), created_at, worker_state, coordinator_annotation })
    yield* (yield* SessionRegistry).update(() => Effect.succeed([{ type: "worker_updated", record }]))
  })
const listed = Effect.map(
  Effect.flatMap(SessionRegistry, ({ list }) => list),
  (records) => records.map(({ name, worker_state }) => `${name} ${worker_state}`),
)
/** As a process that starts now sees them. */
const listedAfresh = Effect.provide(listed, Layer.fresh(services))
const dayByDay = (...days: Array<string>) =>
  Effect.forEach(days, (text) => Effect.zipRight(append(note(text)), TestClock.adjust("1 day")))

describe("rotation", () => {
  test("archives the file by UTC day and by size, and reading crosses both with no gap or repeat", function* () {
    yield* append(note("a"))
    yield* TestClock.adjust("1 day")
    for (const text of "bcdef") yield* append(note(text, 600_000))
    expect(yield* archives).toEqual(["events.1970-01-01.jsonl", "events.1970-01-02.jsonl", "events.1970-01-02.1.jsonl"])
    const { events } = yield* read()
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, at) => at + 1))
    for (const { seq } of events) expect((yield* read({ after: seq })).events).toEqual(events.slice(seq))
    expect(texts((yield* read({ since: 864e5 })).events)).toEqual([..."bcdef"])
  })

  test("a follower crosses rotations with no gap or repeat", function* () {
    const log = yield* EventLog
    yield* append(note("a"))
    const notes = Stream.filter(log.follow(), ({ type }) => type === "note")
    const follower = yield* Effect.fork(Stream.runCollect(Stream.take(notes, 4)))
    for (const text of "bcd") yield* append(note(text, 1_100_000))
    expect(texts(yield* Fiber.join(follower))).toEqual([..."abcd"])
    expect(yield* archives).toHaveLength(2)
  })

  test("keeps every open worker and those closed within recent_hours, alike for old and new processes", function* () {
    yield* put("open", "idle")
    yield* put("old", "closed")
    yield* TestClock.adjust("20 hours")
    yield* put("recent", "closed")
    yield* TestClock.adjust("20 hours")
    yield* append(note("next day"))
    expect(yield* listed).toEqual(["open idle", "recent closed"])
    expect(yield* listedAfresh).toEqual(["open idle", "recent closed"])
  })

  it.effect("with recent_hours 0, keeps a closed worker only for the minutes that its close may take", () =>
    Effect.gen(function* () {
      yield* put("ada", "closed")
      const listedAfter = (time: Duration.DurationInput) =>
        TestClock.adjust(time).pipe(
          Effect.zipRight(Effect.flatMap(EventLog, (log) => log.snapshot)),
          Effect.zipRight(listed),
        )
      expect([yield* listedAfter("1 minute"), yield* listedAfter("5 minutes")]).toEqual([["ada closed"], []])
    }).pipe(
      Effect.provide(Layer.fresh(services)),
      Effect.provide(layerSettingsMemory({ home: HOME, overrides: { events: { recent_hours: 0 } } })),
      Effect.provide(disk),
    ),
  )

  test("a snapshot larger than the cap doesn't make each append rotate", function* () {
    yield* put("big", "idle", "x".repeat(1_200_000))
    for (const text of "abcd") yield* append(note(text))
    expect(yield* archives).toHaveLength(1)
  })

  test("keeps the archives in order when the clock is set back", function* () {
    for (const day of [5, 6, 2, 3]) {
      yield* TestClock.setTime(day * 864e5)
      yield* append(note(`${day}`))
    }
    expect(texts((yield* read()).events)).toEqual([..."5623"])
  })

  test("finds the events since a time behind those that were logged after the clock was set back", function* () {
    for (const day of [1, 6, 2, 3]) {
      yield* TestClock.setTime(day * 864e5)
      yield* append(note(`${day}`))
    }
    expect(texts((yield* read({ since: 5 * 864e5 })).events)).toEqual(["6"])
    expect(texts((yield* read({ since: 3 * 864e5 })).events)).toEqual(["6", "3"])
  })

  test("a process killed between the two renames loses nothing", function* () {
    yield* put("ada", "idle")
    const { cursor } = yield* read()
    yield* (yield* FileSystem.FileSystem).rename(FILE, `${HOME}/events.1970-01-01.jsonl`)
    expect(yield* listedAfresh).toEqual(["ada idle"])
    expect((yield* append(note("a")))[0].seq).toBeGreaterThan(cursor)
    expect(yield* listedAfresh).toEqual(["ada idle"])
  })

  test("takes snapshots within a file, so that a start replays little", function* () {
    for (let batch = 0; batch < 9; batch++) yield* append(...Array.from({ length: 100 }, () => note("n", 1000)))
    expect(yield* archives).toEqual([])
    expect((yield* (yield* EventLog).latest).events.length).toBeLessThan(260)
  })
})

describe("pruning", () => {
  test("is a dry run unless applied, and makes a cursor into what went a typed error", function* () {
    yield* dayByDay(..."abcd")
    const dry = yield* pruneEvents({ keepDays: 2 })
    expect(dry.archives.map(({ path }) => path.slice(-8, -6))).toEqual(["01", "02"])
    expect(yield* archives).toHaveLength(3)
    yield* pruneEvents({ keepDays: 2, apply: true })
    expect(yield* Effect.flip(read({ after: 3 }))).toMatchObject({ _tag: "CursorPrunedError", oldest: 5 })
    expect(texts((yield* read({ after: 4 })).events)).toEqual(["c", "d"])
    expect(texts((yield* read()).events)).toEqual(["c", "d"])
  })

  test("rotation caps the archives at 200 MB, oldest first", function* () {
    const fs = yield* FileSystem.FileSystem
    yield* dayByDay(..."abc")
    yield* fs.truncate(`${HOME}/events.1970-01-01.jsonl`, 200 * 2 ** 20)
    yield* append(note("d"))
    expect(yield* archives).toEqual(["events.1970-01-02.jsonl", "events.1970-01-03.jsonl"])
  })

  test("a registry whose cursor was pruned starts again from the snapshot", function* () {
    yield* put("ada", "busy")
    expect(yield* listed).toEqual(["ada busy"])
    yield* Effect.provide(Effect.zipRight(put("ada", "idle"), dayByDay(..."ab")), Layer.fresh(services))
    yield* pruneEvents({ maxTotalSizeMb: 0, apply: true })
    expect(yield* listed).toEqual(["ada idle"])
  })
})

describe("damage", () => {
  test("a torn last line costs that line alone, and is reported", function* () {
    yield* append(note("a"))
    yield* edit(FILE, (text) => `${text}{"seq":3,"ts":"19`)
    expect((yield* read()).damagedLines).toBe(1)
    yield* append(note("b"))
    const page = yield* read()
    expect([texts(page.events), page.damagedLines]).toEqual([["a", "b"], 1])
  })

  test("a damaged line's number is not given out again", function* () {
    const [{ seq }] = yield* append(note("a"))
    yield* edit(FILE, (text) => text.replace('"type":"note"', "\0\0\0"))
    yield* append(note("b"))
    expect(texts((yield* read({ after: seq })).events)).toEqual(["b"])
  })

  test("a damaged snapshot loses no worker, even to pruning, and the next append replaces it", function* () {
    yield* put("ada", "idle")
    yield* dayByDay(..."ab")
    yield* edit(FILE, (text) => text.replace('"workers"', "???"))
    yield* pruneEvents({ maxTotalSizeMb: 0, apply: true })
    expect(yield* listedAfresh).toEqual(["ada idle"])
    yield* append(note("c"))
    yield* pruneEvents({ maxTotalSizeMb: 0, apply: true })
    expect([yield* archives, yield* listedAfresh]).toEqual([[], ["ada idle"]])
  })

  const HARMS = {
    emptied: () => "",
    overwritten: (text: string) => "\0".repeat(text.length),
    "cut in the middle of a line": (text: string) => text.slice(0, text.length / 2),
    "damaged in one worker's only line": (text: string) => text.replace('"worker_id":"bob"', "???"),
    deleted: undefined,
  }
  for (const [harm, change] of Object.entries(HARMS))
    test(`a log that was ${harm} loses no worker, and the next append makes it whole`, function* () {
      const fs = yield* FileSystem.FileSystem
      yield* Effect.all([put("ada", "busy"), put("bob", "idle"), put("ada", "idle")])
      const { cursor } = yield* read()
      yield* change ? edit(FILE, change) : fs.remove(FILE)
      for (const workers of [listed, listedAfresh]) expect(yield* workers).toEqual(["ada idle", "bob idle"])
      expect((yield* append(note("a")))[0].seq).toBeGreaterThan(cursor)
      yield* fs.remove(`${HOME}/events.spare`)
      for (const workers of [listed, listedAfresh]) expect(yield* workers).toEqual(["ada idle", "bob idle"])
    })

  test("a spare that is behind, as an older muster leaves it, undoes nothing", function* () {
    yield* put("ada", "busy")
    const old = yield* (yield* FileSystem.FileSystem).readFileString(`${HOME}/events.spare`)
    for (const then of [put("ada", "idle"), (yield* EventLog).snapshot]) {
      yield* then
      yield* edit(`${HOME}/events.spare`, () => old)
      yield* edit(FILE, (text) => `${text}{"seq":`)
      expect(yield* listedAfresh).toEqual(["ada idle"])
    }
  })

  test("an append gives up on a lock that someone keeps, sooner if its caller has a timeout", function* () {
    yield* append(note("a"))
    const failure = (timeout?: Duration.DurationInput) =>
      Effect.fork(Effect.flip(withDeadline(timeout)(append(note("b")))))
    const errors = yield* Effect.gen(function* () {
      yield* takeLock(`${HOME}/events.lock`)
      const appends = yield* Effect.all([failure(), failure("5 seconds")])
      yield* TestClock.adjust("1 minute")
      return yield* Fiber.joinAll(appends)
    }).pipe(Effect.scoped)
    expect(errors.map(({ message }) => /events\.lock did not come free in (\d+) s/.exec(message)?.[1])).toEqual([
      "30",
      "5",
    ])
  })

  test("a file saved with a byte order mark, CRLF, blank lines and no last line feed reads the same", function* () {
    yield* append(note("a"), note("b"))
    const before = yield* read()
    yield* edit(FILE, (text) => `\uFEFF${text.trim().replaceAll("\n", "\r\n\r\n")}`)
    expect(yield* read()).toEqual(before)
    yield* append(note("c"))
    expect(texts((yield* read()).events)).toEqual([..."abc"])
  })

  test("unknown keys of a line and of a worker survive updates and rotation", function* () {
    yield* put("ada", "busy")
    yield* edit(FILE, (text) => text.replace('"data":{"session_id"', '"host":"h1","data":{"colour":"red","session_id"'))
    yield* put("ada", "idle")
    yield* dayByDay(..."ab")
    expect((yield* read()).events[1].host).toBe("h1")
    expect((yield* (yield* EventLog).latest).events[0].data.workers).toMatchObject([{ colour: "red", state: "idle" }])
  })

  test("a log of a newer format is refused, and not written to", function* () {
    yield* append(note("a"))
    yield* edit(FILE, (text) => text.replace('"format":1', '"format":2'))
    expect(yield* Effect.flip(listedAfresh)).toMatchObject({ reason: "NewerFormat" })
    expect(yield* Effect.flip(append(note("b")))).toMatchObject({ reason: "NewerFormat" })
  })

  test("a long read is handed over an archive at a time, with no gap or repeat", function* () {
    for (const text of "abc") yield* Effect.zipRight(append(note(text), note(`${text}2`)), TestClock.adjust("1 day"))
    const log = yield* EventLog
    const [whole, batches] = [yield* log.read({ after: 2 }), []]
    const rest = yield* log.read({ after: 2, onBatch: (batch) => Effect.sync(() => void batches.push(batch)) })
    expect([batches.length, rest.cursor]).toEqual([2, whole.cursor])
    expect([...batches.flat(), ...rest.events]).toEqual(whole.events)
  })

  test("a disk that fills in mid-write is a typed error with the log intact, in an append and in a rotation", function* () {
    const fs = yield* FileSystem.FileSystem
    const cause = { code: "ENOSPC" }
    const noSpace = new PlatformError.SystemError({ module: "FileSystem", method: "write", reason: "Unknown", cause })
    const open: typeof fs.open = (...args) =>
      Effect.map(fs.open(...args), (file) => ({
        ...file,
        writeAll: (bytes) => Effect.zipRight(file.writeAll(bytes.subarray(0, -5)), noSpace),
      }))
    const onFullDisk = append(note("b"), note("c")).pipe(
      Effect.provide(Layer.fresh(layerEventLog)),
      Effect.provideService(FileSystem.FileSystem, { ...fs, open }),
      Effect.flip,
    )
    yield* append(note("a"))
    const before = yield* fs.readFileString(FILE)
    expect(yield* onFullDisk).toMatchObject({ _tag: "EventLogError", reason: "DiskFull" })
    yield* TestClock.adjust("1 day")
    expect(yield* onFullDisk).toMatchObject({ _tag: "EventLogError", reason: "DiskFull" })
    expect(yield* fs.readFileString(FILE)).toBe(before)
    yield* append(note("d"))
    expect(texts((yield* read()).events)).toEqual(["a", "d"])
  })
})

describe("for any events", () => {
  const state = FastCheck.constantFrom<WorkerState>("starting", "busy", "waiting", "idle", "stopped", "closed")
  const id = FastCheck.constantFrom("a", "b", "c", "d")
  const fields = { name: FastCheck.string(), worker_state: state, extra: FastCheck.string(), at: FastCheck.string() }
  const event = FastCheck.record({
    ts: FastCheck.nat(1e9).map((ms) => new Date(ms).toISOString()),
    type: FastCheck.constantFrom("worker_started", "worker_idle", "worker_closed", "worker_updated", "unheard_of"),
    worker_id: FastCheck.option(id),
    data: FastCheck.record(
      { ...fields, state_since: FastCheck.constant("2026-01-01T00:00:00Z"), id },
      { requiredKeys: [] },
    ),
  })

  it.prop(
    "a snapshot at any place, plus replay, equals the full replay",
    [FastCheck.array(event, { maxLength: 30 }), FastCheck.array(event, { maxLength: 30 })],
    ([before, after]) => {
      const written = JSON.stringify({ ts: "", ...snapshotOf(replay(emptyLedger, before), -Infinity) })
      expect(replay(emptyLedger, [JSON.parse(written), ...after])).toEqual(replay(emptyLedger, [...before, ...after]))
    },
    { fastCheck: { seed: 1, numRuns: 300 } },
  )

  const step = FastCheck.oneof(
    { weight: 4, arbitrary: FastCheck.tuple(id, state) },
    FastCheck.constantFrom("snapshot", "rotate", "tear", "prune"),
  )

  it.effect.prop(
    "old and new processes agree with a plain map of the open workers, through snapshots, rotation, tears and pruning",
    [FastCheck.array(step, { maxLength: 25, size: "max" })],
    ([steps]) =>
      Effect.gen(function* () {
        const model = new Map<string, string>()
        const open = (workers: Iterable<string>) => [...workers].filter((one) => !one.endsWith("closed")).sort()
        yield* append(note("start"))
        for (const next of steps) {
          if (next === "snapshot") yield* (yield* EventLog).snapshot
          else if (next === "rotate") yield* TestClock.adjust("1 day")
          else if (next === "tear") yield* edit(FILE, (text) => `${text}{"seq":`)
          else if (next === "prune") yield* pruneEvents({ maxTotalSizeMb: 0, apply: true })
          else yield* Effect.tap(put(...next), () => model.set(next[0], next.join(" ")))
          expect(open(yield* listed)).toEqual(open(model.values()))
          expect(yield* listedAfresh).toEqual(yield* listed)
        }
      }).pipe(Effect.provide(everything)),
    { fastCheck: { seed: 1, numRuns: 40 } },
  )
})
