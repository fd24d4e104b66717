import type { FileSystem } from "@effect/platform"
import type { AgentSessionScanError, FileError, Fleet, SessionNotFoundError, Worker } from "@muster/contracts"
import {
  Clock,
  Context,
  Duration,
  Effect,
  Layer,
  Option,
  Queue,
  Schedule,
  type Scope,
  ScopedRef,
  Stream,
  SubscriptionRef,
} from "effect"
import { dependencies } from "../tracing.ts"
import { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import type { Conversations } from "../history/Conversations.ts"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { Host } from "../system/Host.ts"
import { Workers } from "../workers/Workers.ts"
import { addDismissal, type Dismissals, readDismissals, removeDismissal } from "./dismissals.ts"
import { makeLastWords } from "./lastWords.ts"
import { latest } from "./latest.ts"
import { likelyFolders, type OutsideActivity, outsidePanes, outsideSessions, readOutside } from "./outsideSessions.ts"
import { paced } from "./pace.ts"
import { type Owner, SessionEvents } from "./SessionEvents.ts"

/** Every agent on the machine, kept current by one watch however many readers there are. */
export class FleetMonitor extends Context.Tag("muster/FleetMonitor")<
  FleetMonitor,
  {
    /** The fleet as soon as its workers are known, then at each change. It never fails: trouble is in `problems`. */
    readonly changes: Stream.Stream<Fleet>
    /** Hides an outside session, with its pane, until it is active again. `undo` shows it again. */
    readonly dismiss: (
      ref: string,
      options?: { readonly undo?: boolean },
    ) => Effect.Effect<void, SessionNotFoundError | AgentSessionScanError | FileError>
  }
>() {}

/** Changes that come closer together than this go out as one. */
const COALESCE = Duration.millis(100)
const RETRY = Duration.seconds(3)

/** Gives a function that sets which paths are watched. Setting the same ones again costs nothing. */
const makeWatch = (
  onChange: () => void,
): Effect.Effect<(paths: ReadonlyArray<string>) => Effect.Effect<void>, never, FileReader | Scope.Scope> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const watch = yield* ScopedRef.make<void>(() => undefined)
    let watched = ""
    return (paths) =>
      Effect.suspend(() => {
        const before = watched
        watched = paths.toSorted().join("\0")
        return watched === before ? Effect.void : ScopedRef.set(watch, files.watch(paths, onChange))
      })
  })

type Outside = AgentSessionScanner | Conversations | SessionEvents | Workers
type Machine = FileSystem.FileSystem | FileLock | FileReader | Host | Settings

/** Watches for as long as someone subscribes. */
export const layerFleetMonitor: Layer.Layer<FleetMonitor, never, Outside | Machine> = Layer.scoped(
  FleetMonitor,
  Effect.gen(function* () {
    const context = yield* dependencies<Outside | Machine>()
    const { home } = yield* Host
    const sessionEvents = yield* SessionEvents
    const lastWords = yield* makeLastWords
    const published = yield* SubscriptionRef.make(Option.none<Fleet>())
    const stale = yield* Queue.sliding<void>(1)
    const markStale = (): void => void stale.unsafeOffer()

    let workers: ReadonlyArray<Worker> = []
    let activity: OutsideActivity = { sessions: [], panes: [] }
    let scanning = true
    let owners: ReadonlyMap<string, Owner> = new Map()
    let dismissals: Dismissals = new Map()
    const problems = new Map<string, string>()

    /** A part that fails keeps its last value, and the fleet says why until the part works again. */
    const reporting = <R>(part: string, work: Effect.Effect<unknown, Error, R>): Effect.Effect<void, never, R> =>
      Effect.match(work, {
        onSuccess: () => void problems.delete(part),
        onFailure: ({ message }) => void problems.set(part, message),
      })

    const compose = (now: number): Fleet => ({
      workers: workers.map((worker) => ({
        ...worker,
        lastWords: worker.machine ? null : lastWords.of(worker.transcriptPath),
      })),
      sessions: outsideSessions(activity.sessions, { workers, owners, dismissals, now }).map((session) => ({
        ...session,
        lastWords: lastWords.of(session.transcriptPath),
      })),
      panes: outsidePanes(activity, dismissals).filter(
        (pane) => !workers.some((w) => w.state !== "closed" && !w.machine && w.terminalId === pane.terminalId),
      ),
      problems: [...new Set(problems.values())],
      scanning,
      home,
    })

    let sent = ""
    const publish = Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const fleet = compose(now)
      const [before, text] = [sent, JSON.stringify(fleet)]
      sent = text
      return Effect.as(text === before ? Effect.void : SubscriptionRef.set(published, Option.some(fleet)), fleet)
    })

    const outsideMoved = yield* Effect.makeLatch()
    const watchTranscripts = yield* makeWatch(markStale)
    const watchFolders = yield* makeWatch(() => outsideMoved.unsafeOpen())

    const update = Effect.gen(function* () {
      yield* reporting(
        "log",
        Effect.map(sessionEvents.owners, (found) => (owners = found)),
      )
      yield* reporting(
        "dismissals",
        Effect.map(readDismissals, (found) => (dismissals = found)),
      )
      // States go out first, since a long transcript's last words take a moment.
      const fleet = yield* publish
      const own = fleet.workers.filter(({ machine }) => !machine)
      const paths = [...own, ...fleet.sessions].flatMap(({ transcriptPath }) => transcriptPath ?? [])
      yield* watchTranscripts(paths)
      yield* lastWords.refresh(paths)
      yield* publish
    })

    const workersKnown = yield* Effect.makeLatch()
    const workersChanged = Effect.zipRight(Effect.sync(markStale), workersKnown.open)
    const followWorkers = Stream.runForEach((yield* Workers).watch({ all: true }), (list) => {
      workers = list
      problems.delete("workers")
      return workersChanged
    })
    yield* reporting("workers", followWorkers).pipe(
      Effect.zipRight(workersChanged),
      Effect.repeat(Schedule.spaced(RETRY)),
      Effect.forkScoped,
    )
    const lookOutside = Effect.gen(function* () {
      yield* reporting(
        "sessions",
        Effect.map(readOutside, (found) => (activity = found)),
      )
      yield* watchFolders(likelyFolders(activity))
      scanning = false
      markStale()
    })
    yield* Effect.forkScoped(paced(lookOutside, outsideMoved))
    yield* Effect.all([stale.take, update, Effect.sleep(COALESCE)]).pipe(
      Effect.forever,
      workersKnown.whenOpen,
      Effect.forkScoped,
    )

    return FleetMonitor.of({
      changes: Stream.filterMap(latest(published), (fleet) => fleet),
      dismiss: (ref, { undo } = {}) =>
        Effect.flatMap(AgentSessionScanner, (scanner) => scanner.find(ref)).pipe(
          Effect.flatMap(undo ? removeDismissal : addDismissal),
          Effect.zipRight(Effect.sync(markStale)),
          Effect.provide(context),
        ),
    })
  }),
)
