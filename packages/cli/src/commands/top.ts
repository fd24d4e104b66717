import { explain, InvalidInputError, ListOptions, type Task, type Worker } from "@muster/contracts"
import { Tasks, Workers } from "@muster/core"
import { type BacklogServices, layerBacklog } from "@muster/node/tasks/backlog"
import { Effect, FiberHandle, FiberRef, FiberSet, HashSet, Logger, Schedule, Stream } from "effect"
import { only } from "../only.ts"
import { type Failure, type OutputOptions, runCommand } from "../output/run.ts"
import { load, perform } from "../top/actions.ts"
import { draw, type Loaded, wanted } from "../top/draw.ts"
import { type Action, arrange, EMPTY, type Key, press, rowsOf, selected } from "../top/model.ts"
import { takeScreen } from "../top/screen.ts"

/** Tasks have no stream of changes, and those that move have workers, which do. */
const TASKS_EVERY = "5 seconds"
/** Rows that the cursor only passes aren't read. A busy worker's conversation is read again this often. */
const LOAD_AFTER = "150 millis"
const BUSY_EVERY = "2 seconds"

const run = (options: ListOptions): Effect.Effect<void, Failure, BacklogServices> =>
  Effect.gen(function* () {
    const ended = yield* Effect.makeLatch()
    let [model, underWay, isLeaving] = [EMPTY, 0, false]
    let workers: ReadonlyArray<Worker> | undefined
    let tasks: ReadonlyArray<Task> = []
    let loaded: Loaded | undefined
    let loading = ""
    let fits = true

    const redraw = (): void => {
      const drawn = draw(model, loaded, process.stdout)
      fits = drawn !== undefined
      model = { ...model, scroll: drawn?.scroll ?? 0 }
      screen.paint(drawn?.lines ?? ["Too small. q quits."])
      const [worker, view] = [selected(model)?.worker, wanted(model)]
      const needed = `${view} ${worker?.id} ${worker?.stateSince} ${worker?.transcriptPath}`
      if (needed === loading) return
      loading = needed
      const read = view && worker && Effect.map(load(worker, view), (lines) => ((loaded = lines), redraw()))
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
    const refresh = (): void => {
      if (workers === undefined) return
      model = arrange(model, rowsOf(workers, tasks), performance.now())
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
        Effect.map(
          action.kind === "attach" ? screen.lend(done) : done,
          (notice) => (underWay--, (isLeaving = false), say(notice)),
        ),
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
    const watchWorkers = Stream.runForEach((yield* Workers).watch(options), (now) =>
      Effect.sync(() => ((workers = now), refresh())),
    )
    const watchTasks = (yield* Tasks).list(options).pipe(
      Effect.match({
        onSuccess: (all) => (
          (tasks = all.filter(({ state }) => state !== "merged" && state !== "cancelled")),
          refresh()
        ),
        onFailure: ({ message }) => say(message),
      }),
      Effect.repeat(Schedule.spaced(TASKS_EVERY)),
    )
    yield* Effect.raceFirst(ended.await, Effect.all([watchWorkers, watchTasks], { concurrency: 2, discard: true }))
  }).pipe(Effect.scoped)

export const top = (options: OutputOptions & ListOptions): Promise<void> =>
  runCommand(
    options,
    process.stdin.isTTY && process.stdout.isTTY && !options.json
      ? Effect.provide(run(only(ListOptions, options)), layerBacklog())
      : new InvalidInputError({ message: "`muster top` needs a terminal. `muster ls --watch` works without one." }),
  )
