import { ProcessError, type ProcessIdentity } from "@muster/contracts"
import { Duration, Effect, Layer, Predicate } from "effect"
import { Host } from "../system/Host.ts"
import { ProcessTable, type Signal } from "../system/ProcessTable.ts"
import { type Ownership, type ProcessInfo, ProcessTracker, WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import { elapsedMs } from "../time.ts"
import { withLightSpan } from "../tracing.ts"
import { isSameProcess, selectOwned, withDescendants } from "./ownership.ts"

const DEFAULT_GRACE = Duration.seconds(3)
/** KILL can't be refused, but a process stuck in the kernel or run by another user outlasts it. */
const KILL_PATIENCE = Duration.seconds(10)
const POLL = Duration.millis(15)

const make = Effect.gen(function* () {
  const table = yield* ProcessTable
  const host = yield* Host

  const isAlive = (process: ProcessIdentity): Effect.Effect<boolean, ProcessError> =>
    Effect.map(table.identify(process.pid), (now) => now !== undefined && isSameProcess(now, process))

  const identifyLiving = (pids: ReadonlyArray<number>): Effect.Effect<ReadonlyArray<ProcessIdentity>, ProcessError> =>
    Effect.map(
      Effect.forEach(pids, (pid) => table.identify(pid)),
      (found) => found.filter(Predicate.isNotUndefined),
    )

  const ownedByEach: (typeof ProcessTracker.Service)["ownedByEach"] = (owners) =>
    Effect.zipWith(table.list, table.variable(WORKER_VARIABLE), (processes, marks) =>
      owners.map((owner) => selectOwned(processes, marks, owner, host.pid)),
    )

  const owned = (owner: Ownership): Effect.Effect<ReadonlyArray<ProcessInfo>, ProcessError> =>
    Effect.map(ownedByEach([owner]), (each) => each.flat())

  const terminate = Effect.fn("ProcessTracker.terminate")(function* (
    owner: Ownership,
    grace: Duration.DurationInput = DEFAULT_GRACE,
  ) {
    const seen: Array<ProcessInfo> = []
    // Whatever was ours once stays a root: an unmarked child is out of reach after its parent has died.
    const look = Effect.suspend(() =>
      owned({ ...owner, roots: [...owner.roots, ...seen.map(({ identity }) => identity)] }),
    ).pipe(
      Effect.tap((found) => {
        seen.push(...found.filter((next) => !seen.some(({ identity }) => isSameProcess(identity, next.identity))))
      }),
    )

    /** Signals what is owned, and then what that started meanwhile. Returns those that outlast `patience`. */
    const sweep = Effect.fnUntraced(function* (signal: Signal, patience: Duration.DurationInput) {
      const deadline = (yield* elapsedMs) + Duration.toMillis(patience)
      while (true) {
        let living = (yield* look).map(({ identity }) => identity)
        if (living.length === 0) return living
        for (const process of living) yield* Effect.whenEffect(table.signal(process.pid, signal), isAlive(process))
        do {
          living = yield* Effect.filter(living, isAlive)
          if ((yield* elapsedMs) >= deadline) return (yield* look).map(({ identity }) => identity)
          if (living.length > 0) yield* Effect.sleep(POLL)
        } while (living.length > 0)
      }
    })

    if ((yield* sweep("SIGTERM", grace)).length === 0) return seen
    const survivors = yield* sweep("SIGKILL", KILL_PATIENCE)
    if (survivors.length === 0) return seen
    const pids = survivors.map(({ pid }) => pid).join(" ")
    return yield* new ProcessError({
      message: `Some processes outlasted SIGKILL. They may be another user's, or wait for a disk: see \`ps -f ${pids}\`.`,
    })
  })

  return ProcessTracker.of({
    identify: table.identify,
    isAlive,
    tree: (root) =>
      Effect.map(table.list, (processes) =>
        withDescendants(
          processes,
          processes.filter(({ identity }) => isSameProcess(identity, root)),
        ),
      ).pipe(withLightSpan("ProcessTracker.tree")),
    inspect: (pid) => table.inspect(pid).pipe(withLightSpan("ProcessTracker.inspect")),
    holders: (paths) =>
      table
        .holders(paths)
        .pipe(Effect.flatMap(Effect.forEach(identifyLiving)), withLightSpan("ProcessTracker.holders")),
    owned: (owner) => owned(owner).pipe(withLightSpan("ProcessTracker.owned")),
    ownedByEach: (owners) => ownedByEach(owners).pipe(withLightSpan("ProcessTracker.ownedByEach")),
    interrupt: (leader) =>
      table
        .signal(-leader.pid, "SIGINT")
        .pipe(Effect.whenEffect(isAlive(leader)), Effect.asVoid, Effect.withSpan("ProcessTracker.interrupt")),
    terminate,
  })
})

/** The tracker's rules, on any system's process table. */
export const layerProcessTrackerOnTable: Layer.Layer<ProcessTracker, never, ProcessTable | Host> = Layer.effect(
  ProcessTracker,
  make,
)
