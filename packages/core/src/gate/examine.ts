import type { Held } from "@muster/contracts"
import { Effect } from "effect"
import type { Change, Examination, GateRule } from "./Gatekeeper.ts"
import { junkIn } from "./junk.ts"
import { protectedIn } from "./protected.ts"
import { checkToPutBack } from "./rerun/check.ts"
import { survey } from "./rerun/survey.ts"
import { makeIsTest } from "./rerun/testFiles.ts"
import { testsToPutBack } from "./rerun/tests.ts"

/** What the host and the user add to the built-in rules. */
export interface Terms {
  readonly rules: ReadonlyArray<GateRule>
  readonly agentSettings: ReadonlyArray<string>
  readonly protect: ReadonlyArray<string>
  readonly tests: ReadonlyArray<string>
}

const ask = <E>(rule: GateRule, change: Change<E>): Effect.Effect<Held, E> => {
  const { reason, detail } = rule
  const found = rule.examine(change)
  return Effect.map(Effect.isEffect(found) ? found : Effect.succeed(found), (paths) => ({
    reason,
    paths,
    ...(detail !== undefined && { detail }),
  }))
}

export const examine = Effect.fnUntraced(function* <E>(
  change: Change<E>,
  terms: Terms,
): Effect.fn.Return<Examination, E> {
  const held = [
    yield* junkIn(change),
    protectedIn(change.files, terms.agentSettings, terms.protect),
    ...(yield* Effect.forEach(terms.rules, (rule) => ask(rule, change))),
  ].filter(({ paths }) => paths.length > 0)
  // With no check there is nothing to run again, but a reviewer is still told which tests have changed.
  const known = yield* survey(change, change.check ?? "", makeIsTest(terms.tests))
  const check = change.check?.trim() ? yield* checkToPutBack(known) : []
  return { held, check: new Map(check), tests: new Map(yield* testsToPutBack(known)) }
})
