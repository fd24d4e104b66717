import { type Backlog, explain, InvalidInputError, ListOptions, type Worker } from "@muster/contracts"
import { stoppedEarly } from "@muster/contracts/tasks/words"
import { Workers } from "@muster/core"
import { type BacklogServices, layerBacklog } from "@muster/node/tasks/backlog"
import { Chunk, Effect, Either, FiberHandle, FiberRef, FiberSet, HashSet, Logger, Schedule, Stream } from "effect"
import { backlogs } from "../backlogs.ts"
import { only } from "../only.ts"
import { type Failure, type OutputOptions, runCommand } from "../output/run.ts"
import { load, perform } from "../top/actions.ts"
import { draw, type Loaded, wanted } from "../top/draw.ts"
import { type Action, arrange, EMPTY, type Key, press, rowsOf, selected } from "../top/model.ts"
import { takeScreen } from "../top/screen.ts"

/** Rows that the cursor only passes aren't read. A busy worker's conversation is read again this often. */
const LOAD_AFTER = "150 millis"
const BUSY_EVERY = "2 seconds"

const run = (options: ListOptions): Effect.Effect<void, Failure, BacklogServices> =>
  Effect.gen(function* () {
    const ended = yield* Effect.makeLatch()
    let [model, underWay, isLeaving] = [EMPTY, 0, false]
    let loaded: Loaded | undefined
    let loading = ""
    let fits = true

    const show = (lines: Loaded): void => {
      loaded = lines
      redraw()
    }
    const redraw = (): void => {
      const drawn = draw(model, loaded, process.stdout)
      fits = drawn !== undefined
      model = { ...model, scroll: drawn?.scroll ?? 0 }
      screen.paint(drawn?.lines ?? ["Too small. q quits."])
      const [worker, view] = [selected(model)?.worker, wanted(model)]
      const needed = `${view} ${worker?.id} ${worker?.stateSince} ${worker?.transcriptPath}`
      if (needed === loading) return
      loading = needed
      const read = view && worker && Effect.map(load(worker, view), show)
      const isLive = (): boolean => view === "conversation" && worker?.state === "busy"
      forkLoad(
        Effect.delay(
          Effect.repeat(read || Effect.void, { schedule: Schedule.spaced(BUSY_EVERY), while: isLive }),
          LOAD_AFTER,
        ),
      )
    }
    const say = (notice: string): void => {
      model = { ...model, notice }
      redraw()
    }
    const refresh = (workers: ReadonlyArray<Worker>, backlog: Backlog): void => {
      const open = backlog.tasks.filter(({ state }) => state !== "merged" && state !== "cancelled")
      model = arrange(
        { ...model, banner: stoppedEarly(backlog) ?? undefined },
        rowsOf(workers, open),
        performance.now(),
      )
      redraw()
    }
    const act = (action: Action): void => {
      if (action.kind === "quit") {
        if (underWay === 0 || isLeaving) return ended.unsafeOpen()
        isLeaving = true
        return say("An action is still under way. Quit again to break it off.")
      }
      underWay++
      say(`${action.kind}…`)
      const done = Effect.catchAll(perform(action), (error) => Effect.succeed(explain(error)))
      fork(
        Effect.map(action.kind === "attach" ? screen.lend(done) : done, (notice) => {
          underWay--
          isLeaving = false
          say(notice)
        }),
      )
    }
    const onKey = (key: Key): void => {
      // No key acts on what isn't shown.
      if (!fits && key.name !== "q" && key.name !== "C-c") return
      const [next, action] = press(model, key, performance.now())
      model = next
      if (action) act(action)
      else redraw()
    }

    const screen = yield* takeScreen(onKey, redraw)
    // A warning on stderr would land in the middle of the screen.
    const notices = Logger.make(({ message }) => say([message].flat().join(" ")))
    yield* Effect.locallyScoped(FiberRef.currentLoggers, HashSet.make(notices))
    const fork = yield* FiberSet.makeRuntime<BacklogServices>()
    const forkLoad = yield* FiberHandle.makeRuntime<BacklogServices>()
    screen.paint(["Reading…"])
    const backlog = backlogs(options.project).pipe(
      Stream.tap((read) => Effect.sync(() => Either.mapLeft(read, ({ message }) => say(message)))),
      Stream.filterMap(Either.getRight),
      // The workers show without waiting for a store that is far away.
      Stream.prepend(Chunk.of<Backlog>({ tasks: [], running: false, lastRun: null })),
    )
    const shown = Stream.runForEach(Stream.zipLatest((yield* Workers).watch(options), backlog), (now) =>
      Effect.sync(() => refresh(...now)),
    )
    yield* Effect.raceFirst(ended.await, shown)
  }).pipe(Effect.scoped)

export const top = (options: OutputOptions & ListOptions): Promise<void> =>
  runCommand(
    options,
    process.stdin.isTTY && process.stdout.isTTY && !options.json
      ? Effect.provide(run(only(ListOptions, options)), layerBacklog())
      : new InvalidInputError({ message: "`muster top` needs a terminal. `muster ls --watch` works without one." }),
  )
