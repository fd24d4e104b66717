import type { Path } from "@effect/platform"
import {
  type EventOptions,
  InvalidInputError,
  type ListOptions,
  SessionNotFoundError,
  type SpawnRequest,
  type Worker,
} from "@muster/contracts"
import { Array, Context, Effect, Layer, Schedule, Stream } from "effect"
import { type ConversationRef, Conversations } from "../history/Conversations.ts"
import { type Host, makeResolvePath } from "../system/Host.ts"
import { byUrgency } from "../workers/view.ts"
import { Workers } from "../workers/Workers.ts"
import { locate, routed } from "./locate.ts"
import { type Far, type FarWorkers, Machines } from "./Machines.ts"
import { noMachine, splitRef } from "./routes.ts"

/** This machine's services, made to cover all machines: each call goes to the one that it names. */

/** How soon a watcher sees that a machine was added or removed. */
const SETTINGS_POLL = "3 seconds"
const AT_ONCE = { concurrency: "unbounded" } as const

const fleetWorkers = Effect.gen(function* () {
  const [here, { all }, resolvePath] = [yield* Workers, yield* Machines, yield* makeResolvePath]
  const byRef = routed(here, all, ({ workers }) => workers)

  const chosen = ({ machine }: ListOptions): Effect.Effect<ReadonlyArray<Far>> =>
    machine === null
      ? Effect.succeed([])
      : Effect.map(
          all,
          Array.filter(({ name }) => (machine ?? name) === name),
        )
  /** `~` is each machine's own home. */
  const forFar = ({ project, ...options }: ListOptions): ListOptions => ({
    ...options,
    machine: undefined,
    project: project === undefined || project.startsWith("~") ? project : resolvePath(project),
  })
  const joined = (lists: ReadonlyArray<ReadonlyArray<Worker>>): ReadonlyArray<Worker> => byUrgency(lists.flat())

  const watchFar = (machines: ReadonlyArray<Far>, options: ListOptions): ReturnType<FarWorkers["watch"]> =>
    machines.length === 0
      ? Stream.make([])
      : Stream.map(Stream.zipLatestAll(...machines.map(({ workers }) => workers.watch(forFar(options)))), joined)

  /** The machine that a request is for, and the request as that machine should see it. */
  const placed = (request: SpawnRequest): Effect.Effect<readonly [Far | undefined, SpawnRequest], InvalidInputError> =>
    Effect.gen(function* () {
      const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })
      const origin = request.from === undefined ? undefined : yield* locate(all, request.from)
      const named = request.name === undefined ? undefined : yield* locate(all, request.name)
      if (named?.far)
        return yield* invalid(`Give the name and the machine apart: --name ${named.ref} --machine ${named.far.name}.`)
      const machine = request.machine ?? origin?.far?.name
      if (machine === undefined) return [undefined, request]
      const far = (yield* all).find(({ name }) => name === machine)
      if (far === undefined)
        return yield* noMachine(
          machine,
          (yield* all).map(({ name }) => name),
        )
      if (origin && origin.far !== far)
        return yield* invalid(`A worker on ${machine} can start only from another there: --from NAME@${machine}.`)
      if ((request.dir ?? request.from ?? request.resume) === undefined)
        return yield* invalid(`Say where on ${machine} it should work, with --dir.`)
      return [far, { ...request, machine: undefined, from: origin?.ref }]
    })

  const logsFor = (
    query: EventOptions,
  ): Effect.Effect<readonly [Pick<FarWorkers, "events" | "followEvents">, EventOptions]> =>
    Effect.gen(function* () {
      if (query.workerId !== undefined) {
        const { far, ref } = yield* locate(all, query.workerId)
        return [far?.workers ?? here, { ...query, workerId: ref }]
      }
      const machines = query.after && query.cursors === undefined ? [] : yield* all
      if (machines.length === 0) return [here, query]
      return [(yield* Effect.promise(() => import("./events.ts"))).eventsAcross(here, machines), query]
    })

  return Workers.of({
    ...byRef,
    spawn: (request = {}, options) =>
      Effect.flatMap(placed(request), ([far, theirs]) => (far?.workers ?? here).spawn(theirs, options)),
    events: (query = {}) => Effect.flatMap(logsFor(query), ([logs, theirs]) => logs.events(theirs)),
    followEvents: (query = {}) => Stream.flatMap(logsFor(query), ([logs, theirs]) => logs.followEvents(theirs)),
    list: (options = {}) =>
      Effect.flatMap(chosen(options), (machines) => {
        const own = options.machine ? Effect.succeed([]) : here.list(options)
        if (machines.length === 0) return own
        // The links are started first, since they take longest.
        const far = Effect.forEach(machines, ({ workers }) => workers.list(forFar(options)), AT_ONCE)
        return Effect.zipWith(far, own, (theirs, ours) => joined([ours, ...theirs]), { concurrent: true })
      }),
    watch: (options = {}) => {
      if (options.machine === null) return here.watch(options)
      const far = Stream.repeatEffectWithSchedule(chosen(options), Schedule.spaced(SETTINGS_POLL)).pipe(
        Stream.changesWith(Array.getEquivalence((a: Far, b) => a === b)),
        Stream.flatMap((machines) => watchFar(machines, options), { switch: true }),
      )
      const lists = options.machine ? far : Stream.zipLatestWith(here.watch(options), far, (a, b) => joined([a, b]))
      return Stream.changesWith(lists, (a, b) => JSON.stringify(a) === JSON.stringify(b))
    },
    wait: (refs, options = {}) =>
      Effect.gen(function* () {
        const machines = refs === "all" || refs.some(splitRef) ? yield* all : []
        if (machines.length === 0) return yield* here.wait(refs, options)
        const { waitAcross } = yield* Effect.promise(() => import("./waiting.ts"))
        return yield* waitAcross(byRef, here, machines, refs, options)
      }),
  })
})

const fleetConversations = Effect.map(Effect.all([Conversations, Machines]), ([here, { all }]) => {
  const place = (
    named: ConversationRef,
  ): Effect.Effect<readonly [Conversations["Type"], ConversationRef], SessionNotFoundError> =>
    Effect.gen(function* () {
      if (typeof named === "string") {
        const { far, ref } = yield* locate(all, named)
        return [far?.conversations ?? here, ref]
      }
      const { path, machine } = named
      if (!machine) return [here, named]
      const far = (yield* all).find(({ name }) => name === machine)
      if (far) return [far.conversations, { path }]
      return yield* new SessionNotFoundError({ ref: path, message: noMachine(machine, []).message })
    })
  return Conversations.of({
    read: (named, options) => Effect.flatMap(place(named), ([it, ref]) => it.read(ref, options)),
    follow: (named, options) => Stream.flatMap(place(named), ([it, ref]) => it.follow(ref, options)),
  })
})

/** `Workers` and `Conversations` for every machine, on top of this machine's own. */
export const layerFleet: Layer.Layer<
  Conversations | Workers,
  never,
  Conversations | Host | Machines | Path.Path | Workers
> = Layer.effectContext(
  Effect.zipWith(fleetWorkers, fleetConversations, (workers, conversations) =>
    Context.add(Context.make(Workers, workers), Conversations, conversations),
  ),
)
