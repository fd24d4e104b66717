import type { WaitOptions, WaitResult, Worker } from "@muster/contracts"
import { Array, Chunk, Effect, Stream } from "effect"
import { hasEnded } from "../registry/states.ts"
import { withDeadline } from "../system/patience.ts"
import { countdown } from "../workers/needs.ts"
import { hasFinished } from "../workers/view.ts"
import type { LookupError, Workers } from "../workers/Workers.ts"
import type { Far } from "./Machines.ts"

/** One wait over several machines, which ends by the rules of a wait on one. */
export const waitAcross = (
  fleet: Pick<Workers["Type"], "get">,
  here: Workers["Type"],
  machines: ReadonlyArray<Far>,
  refs: ReadonlyArray<string> | "all",
  { any = false, timeout }: WaitOptions,
): Effect.Effect<WaitResult, LookupError> =>
  Effect.gen(function* () {
    const timeLeft = yield* countdown(timeout)
    const atOnce = { concurrency: "unbounded" } as const
    const everyone = Effect.all([here.list(), ...machines.map(({ workers }) => workers.listPatiently)], atOnce).pipe(
      Effect.map((lists) => lists.flat().filter((worker) => !hasEnded(worker))),
      Effect.map((running) =>
        any && !running.every(hasFinished) ? running.filter((it) => !hasFinished(it)) : running,
      ),
    )
    const named = yield* withDeadline(timeout)(refs === "all" ? everyone : Effect.forEach(refs, fleet.get, atOnce))
    const groups = Object.values(
      Array.groupBy(
        Array.dedupeWith(named, (a, b) => a.id === b.id),
        ({ machine }) => `@${machine ?? ""}`,
      ),
    )

    const waitFor = (group: Array.NonEmptyArray<Worker>, timeout: number): Effect.Effect<WaitResult, LookupError> => {
      const far = machines.find(({ name }) => name === group[0].machine)
      return far
        ? far.workers.waitFor(group, { any, timeout })
        : here.wait(
            group.map(({ id }) => id),
            { any, timeout },
          )
    }
    const decides = (worker: Worker): boolean => worker.state === "waiting" || (any && hasFinished(worker))
    const left = yield* timeLeft
    const ended = yield* Stream.fromIterable(groups).pipe(
      Stream.mapEffect((group) => Effect.map(waitFor(group, left), (result) => ({ group, result })), {
        ...atOnce,
        unordered: true,
      }),
      Stream.takeUntil(({ result }) => result.workers.some(decides)),
      Stream.runCollect,
      Effect.map(Chunk.toReadonlyArray),
    )
    const cutShort = groups.filter((group) => !ended.some((one) => one.group === group))
    const results = [
      ...ended.map(({ result }) => result),
      ...(yield* Effect.forEach(cutShort, (group) => waitFor(group, 0), atOnce)),
    ]

    const workers = results.flatMap((result) => result.workers)
    const isDecided = workers.some(decides)
    const placeOf = ({ id }: Worker): number => named.findIndex((worker) => worker.id === id)
    return {
      workers: (any && isDecided ? workers.filter(decides) : workers).toSorted((a, b) => placeOf(a) - placeOf(b)),
      replies: Object.fromEntries(results.flatMap(({ replies }) => Object.entries(replies))),
      timedOut: !isDecided && results.some(({ timedOut }) => timedOut),
    }
  })
