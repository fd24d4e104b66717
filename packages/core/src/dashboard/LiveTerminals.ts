import { InvalidInputError, type TerminalFrame, type TerminalInput, type TerminalScreen } from "@muster/contracts"
import { Context, Effect, Exit, ExecutionStrategy, Layer, Option, Queue, Random, Scope, Stream } from "effect"
import { type Pane, TerminalBackend } from "../system/TerminalBackend.ts"
import { type PaneLink, TerminalStream } from "../system/TerminalStream.ts"
import { elapsedMs } from "../time.ts"
import { dependencies } from "../tracing.ts"
import type { Observing } from "../workers/needs.ts"
import { inspect } from "../workers/observe/reconcile.ts"
import { paneOf, refuse } from "../workers/refusals.ts"
import { takeKeyboard } from "../workers/runtimes/terminal/keyboard.ts"
import { printable } from "../workers/runtimes/terminal/typing.ts"
import { type ControlError, Workers } from "../workers/Workers.ts"

type Act = Effect.Effect<void, ControlError>

/** Workers' panes, for people who watch them from elsewhere and sometimes type. */
export class LiveTerminals extends Context.Tag("muster/LiveTerminals")<
  LiveTerminals,
  {
    /** A new viewer, for the scope. Its frames end with the pane, and a slow reader misses all but the newest. */
    readonly watch: (
      ref: string,
    ) => Effect.Effect<Stream.Stream<TerminalFrame, ControlError>, ControlError, Scope.Scope>
    /** muster then types nothing, until the viewer releases the keyboard, leaves, or presses no key for two minutes. */
    readonly take: (viewer: string) => Act
    readonly release: (viewer: string) => Act
    /** Refused unless the viewer has the keyboard. */
    readonly type: (viewer: string, input: ReadonlyArray<TerminalInput>) => Act
  }
>() {}

/** A phone that went out of reach must not hold messages back for good. */
const IDLE_MS = 120_000
/** The pauses between looks: while a key's echo is due, otherwise, and at a pane to which there is no link. */
const PAUSE_MS = { echo: 10, usual: 100, unlinked: 1000 }
const ECHO_DUE_MS = 400

interface Viewer {
  readonly frames: Stream.Stream<TerminalFrame, ControlError>
  readonly take: Act
  readonly release: Act
  readonly type: (input: ReadonlyArray<TerminalInput>) => Act
}

const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })
const NOT_HELD = "You don't have the keyboard, so nothing was typed. Take it first."

const isSame = (a: TerminalFrame, b: TerminalFrame): boolean => JSON.stringify(a) === JSON.stringify(b)

const plainScreen = (text: string): TerminalScreen => ({
  columns: Math.max(80, ...text.split("\n").map((line) => line.length)),
  text,
  cursor: null,
})

const enter = (
  pane: Pane,
  link: PaneLink,
  input: TerminalInput,
): Effect.Effect<void, ControlError, TerminalBackend> => {
  if ("key" in input) return link.press(input.key)
  if ("text" in input) return link.type(input.text)
  return Effect.flatMap(TerminalBackend, (terminal) => terminal.paste(pane, printable(input.paste)))
}

type Needs = Observing | TerminalStream | Workers

const openViewer = (ref: string, viewer: string): Effect.Effect<Viewer, ControlError, Needs | Scope.Scope> =>
  Effect.gen(function* () {
    const [workers, services, scope] = [yield* Workers, yield* dependencies<Needs>(), yield* Effect.scope]
    const worker = yield* workers.get(ref)
    const pane = worker.machine ? undefined : yield* Effect.flatMap(inspect(worker.id), paneOf)
    const link = pane && (yield* (yield* TerminalStream).open(pane))
    const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
    const stirred = yield* Queue.dropping<void>(1)
    let held: Scope.CloseableScope | undefined
    let stirredAt = 0

    const stir = Effect.flatMap(elapsedMs, (now) => {
      stirredAt = now
      return Effect.asVoid(stirred.offer())
    })
    const release = Effect.suspend(() => {
      const closing = held ? Scope.close(held, Exit.void) : Effect.void
      held = undefined
      return closing
    }).pipe(inTurn)
    const take = Effect.gen(function* () {
      if (link === undefined) return yield* refuse(worker, `Only its own terminal can type into ${worker.name}.`)
      if (held !== undefined) return
      const holding = yield* Scope.fork(scope, ExecutionStrategy.sequential)
      if (!(yield* Scope.extend(takeKeyboard(worker.id), holding)))
        return yield* refuse(worker, `Another page has the keyboard of ${worker.name}. Hand it back there.`)
      held = holding
      yield* stir
    }).pipe(inTurn, Effect.provide(services))
    const type = (input: ReadonlyArray<TerminalInput>): Act =>
      Effect.gen(function* () {
        if (!held || !pane || !link) return yield* invalid(NOT_HELD)
        for (const one of input) yield* enter(pane, link, one)
        yield* stir
      }).pipe(inTurn, Effect.provide(services))

    const sinceStirred = Effect.map(elapsedMs, (now) => now - stirredAt)
    // Apart from the frames, which stand still while nobody reads them.
    yield* Effect.flatMap(sinceStirred, (ms) => (ms >= IDLE_MS ? release : Effect.void)).pipe(
      Effect.delay("5 seconds"),
      Effect.forever,
      Effect.interruptible,
      Effect.forkScoped,
    )
    const pause = Effect.flatMap(sinceStirred, (ms) =>
      ms < ECHO_DUE_MS
        ? Effect.sleep(PAUSE_MS.echo)
        : Effect.timeoutOption(stirred.take, link ? PAUSE_MS.usual : PAUSE_MS.unlinked),
    )
    const look = Effect.map(link?.screen ?? Effect.map(workers.screen(worker.id), plainScreen), (screen) =>
      Option.map(Option.fromNullable(screen), (screen): TerminalFrame => ({
        viewer,
        keyboard: !link ? "none" : held ? "held" : "free",
        screen,
      })),
    )
    const frames = Stream.concat(look, Stream.repeatEffect(Effect.zipRight(pause, look))).pipe(
      Stream.filterMapWhile((frame) => frame),
      Stream.changesWith(isSame),
    )
    return { frames, take, release, type }
  })

/** Shows workers' panes through a `TerminalStream`. */
export const layerLiveTerminals: Layer.Layer<LiveTerminals, never, Needs> = Layer.effect(
  LiveTerminals,
  Effect.map(dependencies<Needs>(), (services) => {
    const viewers = new Map<string, Viewer>()
    const using = (id: string, act: (viewer: Viewer) => Act): Act =>
      Effect.suspend(() => {
        const viewer = viewers.get(id)
        return viewer ? act(viewer) : invalid("The link to this terminal has ended, so nothing was typed.")
      })
    return LiveTerminals.of({
      watch: Effect.fn("LiveTerminals.watch")(function* (ref) {
        const id = (yield* Random.nextIntBetween(0, 2 ** 48)).toString(16)
        const viewer = yield* Effect.provide(openViewer(ref, id), services)
        viewers.set(id, viewer)
        yield* Effect.addFinalizer(() => Effect.sync(() => viewers.delete(id)))
        return viewer.frames
      }),
      take: (id) => using(id, ({ take }) => take),
      release: (id) => using(id, ({ release }) => release),
      type: (id, input) => using(id, ({ type }) => type(input)),
    })
  }),
)
