import { Effect, Either, Inspectable, Schedule } from "effect"
import type { ForgeCall, HostedRepository } from "../../../forge/Forge.ts"
import { ForgeHand, type ForgeHandService, type Person } from "../../forge/ForgeHand.ts"
import { type ContractCase, expectEqual } from "../case.ts"

export interface Stage {
  readonly hand: ForgeHandService
  readonly repository: HostedRepository
  /** The repository as a new process has it. */
  readonly reopen: (person?: Person, dir?: string) => ForgeCall<HostedRepository>
}

export const forgeCase = (
  name: string,
  body: (stage: Stage) => Effect.Effect<void, unknown>,
): ContractCase<ForgeHand> => ({
  name,
  run: Effect.gen(function* () {
    const hand = yield* ForgeHand
    const reopen: Stage["reopen"] = (person = "self", dir = hand.dir) =>
      Effect.flatMap(hand.forgeOf(person), (forge) => forge.open(dir, hand.target))
    yield* body({ hand, repository: yield* reopen(), reopen })
  }),
})

const PATIENTLY = Schedule.exponential("50 millis", 1.3).pipe(Schedule.upTo("60 seconds"))

/** A forge does some of its work after it has answered. */
export const until = <A>(read: ForgeCall<A>, holds: (value: A) => boolean): ForgeCall<A> =>
  Effect.repeat(read, { schedule: Schedule.zipRight(PATIENTLY, Schedule.identity<A>()), until: holds }).pipe(
    Effect.filterOrDie(holds, (last) => new Error(`Not so in time: ${holds}, of ${Inspectable.toStringUnknown(last)}`)),
  )

export const expectFailure = (call: ForgeCall<unknown>, kind: string): Effect.Effect<void> =>
  Effect.flatMap(Effect.either(call), (result) =>
    expectEqual(Either.isLeft(result) ? result.left.kind : "success", kind),
  )
