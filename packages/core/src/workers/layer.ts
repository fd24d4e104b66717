import {
  type DiffOptions,
  type AgentName,
  InvalidInputError,
  type ProcessError,
  type WorkerId,
} from "@muster/contracts"
import { Context, Effect, FiberSet, Layer, type Scope, Stream } from "effect"
import type { Agents } from "../agents/Agents.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { Settings } from "../settings/Settings.ts"
import type { Host } from "../system/Host.ts"
import { withDeadline, withoutDeadline } from "../system/patience.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import { TerminalBackend } from "../system/TerminalBackend.ts"
import { dependencies } from "../tracing.ts"
import { Worktrees } from "../worktrees/Worktrees.ts"
import { usageOfWorker } from "./budget.ts"
import { directory, exec } from "./directory.ts"
import { events, followEvents } from "./events.ts"
import { adopt, discover } from "./lifecycle/adopt.ts"
import { answer, approve, deny } from "./lifecycle/answer.ts"
import { close } from "./lifecycle/close.ts"
import { interrupt } from "./lifecycle/interrupt.ts"
import { resume } from "./lifecycle/resume.ts"
import { spawn, spawnForeground } from "./lifecycle/spawn.ts"
import { queuedText, withdraw } from "./messages/deliver.ts"
import { retry } from "./messages/queue.ts"
import { drain, runnerMark, Runners } from "./messages/runner.ts"
import { awaitReply, send } from "./messages/send.ts"
import type { WorkersDependencies } from "./needs.ts"
import { inspect, settledId } from "./observe/reconcile.ts"
import { paneOf } from "./refusals.ts"
import { inheritedEnvironment } from "./runtimes/launch.ts"
import { folderOf } from "./store/folder.ts"
import { amend, idOf } from "./store/records.ts"
import { worktreeOf } from "./view.ts"
import { get, list, wait, watch } from "./watch.ts"
import { ensureWatcher, WATCHER, watchHome } from "./watcher.ts"
import { type SystemError, Workers } from "./Workers.ts"

export interface WorkersOptions {
  /**
   * A program that calls `Workers.drain` for the worker id that is added to its arguments. It is started detached,
   * so queued messages outlive their sender. Without one they are delivered by fibers, while this layer lives.
   */
  readonly runner?: {
    readonly argv: ReadonlyArray<string>
    readonly env?: Readonly<Record<string, string>>
    /** The agents that only this process has. Their workers' messages are delivered by fibers. */
    readonly lacks?: ReadonlyArray<AgentName>
  }
}

const MAX_NOTE_LENGTH = 2000
/** The caller of these may be killed before they return, so the watcher is started first. */
const STARTS_WORK = ["spawn", "send", "resume"]

const detachedRunner = (
  runner: NonNullable<WorkersOptions["runner"]>,
  id: WorkerId,
): Effect.Effect<void, ProcessError, Agents | Host | ProcessLauncher | Settings> =>
  Effect.gen(function* () {
    const env = { ...(yield* inheritedEnvironment), ...runner.env, [WORKER_VARIABLE]: runnerMark(id) }
    yield* (yield* ProcessLauncher).detach(
      { argv: [...runner.argv, id], cwd: "/", env },
      { stderr: id === WATCHER ? `${(yield* Settings).home}/watcher.log` : `${yield* folderOf(id)}/runner.log` },
    )
  })

const make = ({
  runner,
}: WorkersOptions): Effect.Effect<Context.Tag.Service<Workers>, never, WorkersDependencies | Scope.Scope> =>
  Effect.gen(function* () {
    const [registry, terminal, worktrees] = [yield* SessionRegistry, yield* TerminalBackend, yield* Worktrees]
    const runners = yield* FiberSet.make()
    const services = yield* dependencies<WorkersDependencies>()
    const inFiber = (id: WorkerId): Effect.Effect<unknown> =>
      FiberSet.run(runners, work(id).pipe(Effect.catchAll(Effect.logWarning), withoutDeadline, Effect.interruptible))
    const lacks = runner?.lacks ?? []
    const start = (id: WorkerId): Effect.Effect<void, SystemError> =>
      Effect.gen(function* () {
        const isOursAlone =
          lacks.length > 0 &&
          (id === WATCHER ||
            (yield* registry.list).some((record) => record.session_id === id && lacks.includes(record.agent_type)))
        yield* runner && !isOursAlone ? detachedRunner(runner, id) : inFiber(id)
      }).pipe(Effect.provide(services))
    const context = Context.add(services, Runners, { start, recent: new Map() })
    const method =
      <Args extends ReadonlyArray<unknown>, A, E, R>(name: string, body: (...args: Args) => Effect.Effect<A, E, R>) =>
      (...args: Args) =>
        Effect.andThen(STARTS_WORK.includes(name) ? ensureWatcher(true) : Effect.void, () => body(...args)).pipe(
          Effect.tap(ensureWatcher(false)),
          Effect.provide(context),
          Effect.withSpan(`Workers.${name}`),
        )
    const work = (id: WorkerId): Effect.Effect<void, SystemError> =>
      Effect.provide(id === WATCHER ? Effect.provideService(watchHome, Workers, workers) : drain(id), context)

    const workers: Context.Tag.Service<Workers> = Workers.of({
      spawn: (request, options) => withDeadline(options?.timeout)(method("spawn", spawn)(request, options)),
      spawnForeground: method("spawnForeground", spawnForeground),
      send: (ref, text, options) => withDeadline(options?.timeout)(method("send", send)(ref, text, options)),
      awaitReply: (ref, id, options) =>
        withDeadline(options?.timeout)(method("awaitReply", awaitReply)(ref, id, options)),
      queuedText: method("queuedText", queuedText),
      withdraw: method("withdraw", withdraw),
      retry: method("retry", (ref: string) => Effect.provideService(retry(ref), Workers, workers)),
      drain: (ref) => (ref === WATCHER ? work(WATCHER) : method("drain", () => Effect.flatMap(idOf(ref), work))()),
      wait: (refs, options) => withDeadline(options?.timeout)(method("wait", wait)(refs, options)),
      list: method("list", list),
      watch: (options) => Stream.provideContext(watch(options), context),
      get: method("get", get),
      screen: method("screen", (ref: string) =>
        idOf(ref).pipe(
          Effect.flatMap(inspect),
          Effect.tap(paneOf),
          Effect.map(({ screen }) => screen?.lines.join("\n") ?? ""),
        ),
      ),
      attach: method("attach", (ref: string) =>
        idOf(ref).pipe(Effect.flatMap(inspect), Effect.flatMap(paneOf), Effect.flatMap(terminal.attach)),
      ),
      note: method("note", (ref: string, text: string) =>
        Effect.gen(function* () {
          if (text.length > MAX_NOTE_LENGTH)
            return yield* new InvalidInputError({ message: `A note can be ${MAX_NOTE_LENGTH} characters at most.` })
          const id = yield* settledId(ref)
          yield* amend(id, { coordinator_annotation: text || null })
          return yield* get(id)
        }),
      ),
      interrupt: method("interrupt", interrupt),
      approve: method("approve", approve),
      deny: method("deny", deny),
      answer: method("answer", answer),
      close: method("close", close),
      resume: method("resume", resume),
      discover: method("discover", () => discover)(),
      adopt: method("adopt", adopt),
      directory: method("directory", directory),
      exec: method("exec", exec),
      usage: method("usage", usageOfWorker),
      events: (query) => method("events", events)(query).pipe(Effect.provideService(Workers, workers)),
      followEvents: (query) => Stream.provideContext(followEvents(query), Context.add(context, Workers, workers)),
      diff: method("diff", (ref: string, options?: DiffOptions) =>
        Effect.flatMap(registry.resolve(ref), (record) =>
          worktrees.diff(
            {
              ...(worktreeOf(record) ?? { path: record.project_path, base: null }),
              entered: record.entered_worktree ?? undefined,
            },
            options,
          ),
        ),
      ),
    })
    return workers
  })

/** Closing its scope frees every watcher. The workers live on. */
export const layerWorkers = (options: WorkersOptions = {}): Layer.Layer<Workers, never, WorkersDependencies> =>
  Layer.scoped(Workers, make(options))
