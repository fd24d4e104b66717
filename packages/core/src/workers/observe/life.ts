import { Effect, Hash, Predicate, Schema } from "effect"
import { ownership } from "../../agents/Agents.ts"
import { parseScreen } from "../../agents/screen.ts"
import { FileReader } from "../../system/FileReader.ts"
import { type ProcessInfo, ProcessTracker } from "../../system/ProcessTracker.ts"
import { TerminalBackend } from "../../system/TerminalBackend.ts"
import { ageMs, elapsedMs } from "../../time.ts"
import type { Observing, Sensing } from "../needs.ts"
import type { Finding } from "../runtimes/WorkerRuntime.ts"
import { jsonFiles } from "../store/folder.ts"
import type { Ledger } from "../store/Ledger.ts"
import { followerFor } from "../store/records.ts"
import { unloggedTurns } from "../store/trace.ts"
import type { SystemError } from "../Workers.ts"

/**
 * Signs of life. Output has its own time. Use of the processor, and an answer that streams onto a screen, show only
 * between two samples, so the earlier one is kept in the worker's folder for whichever process looks next.
 */

const Sample = Schema.Struct({
  at: Schema.Number,
  /** Milliseconds, by process. */
  cpu: Schema.Record({ key: Schema.String, value: Schema.Number }),
  screen: Schema.optional(Schema.Number),
  /** `maybe`: it had no earlier one to be compared with, and doesn't rule life out. */
  life: Schema.Literal("seen", "maybe", "none"),
})
type Sample = typeof Sample.Type

const samples = jsonFiles("", Sample)

/** Parts of a core. Idle servers and loops that sleep stay below the first, and an agent's spinner far below the second. */
const AT_WORK = { command: 0.001, agent: 0.25 }
/** No single answer streams for longer. */
const LONGEST_ANSWER_MS = 3_600_000
/** A silent worker is sampled this many times within the threshold. */
const SAMPLES = 10

interface Subject {
  readonly ledger: Ledger
  readonly result: Finding
}

interface Moment {
  readonly at: number
  readonly ageMs: number
}

interface Silent extends Subject {
  readonly output: Moment
  readonly earlier: Sample | undefined
}

/** By age, since the highest time may be from before the clock was set back. */
const latestOf = (times: ReadonlyArray<number>): Effect.Effect<Moment> =>
  Effect.map(
    Effect.forEach(times, (at) => Effect.map(ageMs(at), (ageMs) => ({ at, ageMs }))),
    (moments) => moments.reduce((a, b) => (b.ageMs < a.ageMs ? b : a)),
  )

/** What costs more to look up is looked up only once the worker's own transcript has been silent for a while. */
const lastOutput = (
  { ledger: { record }, result }: Subject,
  staleMs: number,
): Effect.Effect<Moment, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { transcript_path: path, process, last_activity } = record
    const files = yield* FileReader
    const writtenAt = Effect.forEach((path: string) => Effect.map(files.stat(path), (file) => file?.mtimeMs ?? 0))
    const times = [Date.parse(last_activity), ...(yield* writtenAt(path === null ? [] : [path]))]
    if (result.pulse && (yield* latestOf(times)).ageMs > staleMs / SAMPLES) times.push(yield* result.pulse.outputAt)
    if (path !== null && process !== null && (yield* latestOf(times)).ageMs > staleMs)
      times.push(...(yield* writtenAt(yield* (yield* followerFor(record)).subagentTranscripts(path, process))))
    return yield* latestOf(times)
  })

/** A screen's words and counts, without what moves by itself: spinners, timers, clocks and tips. */
const fingerprintOf = (screen: string): number =>
  Hash.string(
    parseScreen(screen)
      .lines.join("\n")
      .replace(/\bTip: .*|[\d.]+ ?m?[hms]\b|\d+(:\d\d)+|[^\p{L}\p{N}]/gu, ""),
  )

const keyOf = ({ identity }: ProcessInfo): string => `${identity.pid} ${identity.started}`

/** `own` are the agent's own processes. Without an earlier sample, all that a process has ever used counts. */
const sampleOf = Effect.fnUntraced(function* (
  { ledger, result, output, earlier }: Silent,
  found: {
    readonly processes: ReadonlyArray<ProcessInfo>
    readonly own: ReadonlyArray<number>
    readonly screen?: number
  },
  staleMs: number,
) {
  const { processes, own, screen } = found
  const earlierMs = earlier ? yield* ageMs(earlier.at) : Infinity
  const isComparable = earlierMs <= output.ageMs
  const spanMs = Math.max(staleMs, Math.min(earlierMs, output.ageMs))
  const loadOf = (isAgent: boolean): number =>
    processes
      .filter(({ identity }) => own.includes(identity.pid) === isAgent)
      .reduce((ms, process) => ms + process.cpuMs - (earlier?.cpu[keyOf(process)] ?? 0), 0) / spanMs
  const isAtWork = loadOf(false) > AT_WORK.command || loadOf(true) > AT_WORK.agent
  const hasScreens = isComparable && screen !== undefined
  const isBlind = result.pulse ? result.pulse.hidesStream && loadOf(true) > AT_WORK.command : !hasScreens
  // No answer is coming while a tool runs.
  const mayStream =
    isBlind && output.ageMs < LONGEST_ANSWER_MS && !(yield* unloggedTurns(ledger.record)).open?.pending[0]
  const hasMoved = isAtWork || (hasScreens && screen !== earlier?.screen)
  if (isComparable && !hasMoved && !mayStream) return earlier
  const life = isComparable && hasMoved ? "seen" : hasMoved || mayStream ? "maybe" : "none"
  const cpu = Object.fromEntries(processes.map((process) => [keyOf(process), process.cpuMs]))
  const sample: Sample = { at: ledger.now, cpu, screen, life }
  return yield* Effect.as(Effect.ignoreLogged(samples.write(ledger.record.session_id, "life", sample)), sample)
})

/** One look at the processes, and one at the screens, serves all. */
const sampleAll = Effect.fnUntraced(function* (all: ReadonlyArray<Silent>, staleMs: number) {
  const [tracker, terminal] = [yield* ProcessTracker, yield* TerminalBackend]
  const owners = yield* Effect.forEach(all, ({ ledger: { record } }) =>
    ownership(record.session_id, [record.agent_process ?? record.process].filter(Predicate.isNotNull)),
  )
  const owned = yield* tracker.ownedByEach(owners)
  const holders = yield* tracker.holders(all.map(({ result }) => result.pulse?.ownFile ?? ""))
  const panes = all.flatMap(({ result }) => result.pane ?? [])
  const screens = panes.length === 0 ? [] : yield* terminal.capture(panes)
  return yield* Effect.forEach(all, (silent, at) => {
    const { pane } = silent.result
    const own = [...(holders[at] ?? []), silent.ledger.record.agent_process].flatMap((process) => process?.pid ?? [])
    const screen = pane && fingerprintOf(screens[panes.indexOf(pane)] ?? "")
    return sampleOf(silent, { processes: owned[at] ?? [], own, screen }, staleMs)
  })
})

/** When this process last sampled a worker, by `elapsedMs`. An entry goes with its record. */
const sampledAt = new WeakMap<object, number>()

/** Notes in their ledgers which workers are stuck, and gives each running turn's last sign of life. */
export const watchLife = (
  subjects: ReadonlyArray<Subject>,
  staleMinutes: number,
): Effect.Effect<ReadonlyMap<Ledger, number>, never, Observing> =>
  Effect.gen(function* () {
    const [staleMs, now] = [staleMinutes * 60_000, yield* elapsedMs]
    const activeAt = new Map<Ledger, number>()
    const quietMs = ({ output }: Silent, sample: Sample | undefined): Effect.Effect<number> =>
      sample && sample.life !== "none"
        ? Effect.map(ageMs(sample.at), (ms) => Math.min(ms, output.ageMs))
        : Effect.succeed(output.ageMs)
    const conclude = Effect.fnUntraced(function* (silent: Silent, sample: Sample | undefined) {
      const { ledger, output } = silent
      activeAt.set(ledger, (yield* latestOf([output.at, sample?.life === "seen" ? sample.at : 0])).at)
      const isStuck = (yield* quietMs(silent, sample)) > staleMs
      ledger.setStuck(isStuck ? `no sign of life for ${staleMinutes} min` : undefined)
    })

    const due: Array<Silent> = []
    for (const subject of subjects) {
      const { record, base } = subject.ledger
      if (subject.result.state !== "busy" || record.open_turn === null) continue
      const output = yield* Effect.orElseSucceed(lastOutput(subject, staleMs), () => undefined)
      if (output === undefined) continue
      const isSilent = output.ageMs > staleMs / SAMPLES
      const reading = isSilent ? samples.read(record.session_id, "life") : Effect.succeed(undefined)
      const silent = { ...subject, output, earlier: yield* Effect.orElseSucceed(reading, () => undefined) }
      const quiet = yield* quietMs(silent, silent.earlier)
      const wouldTurnStuck = quiet > staleMs && record.stuck_turn !== record.open_turn
      const isDue = Math.min(quiet, now - (sampledAt.get(base) ?? -Infinity)) > staleMs / SAMPLES
      if (wouldTurnStuck || isDue) due.push(silent)
      else yield* conclude(silent, silent.earlier)
    }
    // Where no sample can be taken, nothing is concluded.
    const taken = due.length === 0 ? [] : yield* Effect.orElseSucceed(sampleAll(due, staleMs), () => [])
    for (const [at, silent] of due.entries()) {
      sampledAt.set(silent.ledger.base, now)
      if (at < taken.length) yield* conclude(silent, taken[at])
    }
    return activeAt
  })
