import { Effect, Layer } from "effect"
import type { Branches } from "../merging/Branches.ts"
import type { ConfigWriter } from "../settings/config.ts"
import type { Sandbox } from "../system/Sandbox.ts"
import { dependencies } from "../tracing.ts"
import type { GitServices } from "../worktrees/git.ts"
import { Init } from "./Init.ts"
import { lacks, propose, save } from "./proposal.ts"
import { trial } from "./trial.ts"

type Needs = Branches | ConfigWriter | GitServices | Sandbox

/** Runs the `git` on the host's PATH, and tries commands through `Branches`. */
export const layerInit: Layer.Layer<Init, never, Needs> = Layer.effect(
  Init,
  Effect.map(dependencies<Needs>(), (context) => {
    const traced = <A, E>(name: string, effect: Effect.Effect<A, E, Needs>): Effect.Effect<A, E> =>
      effect.pipe(Effect.provide(context), Effect.withSpan(`Init.${name}`))
    return Init.of({
      propose: (dir) => traced("propose", propose(dir)),
      trial: (...args) => traced("trial", trial(...args)),
      save: (proposal) => traced("save", save(proposal)),
      lacks: (dir) => traced("lacks", lacks(dir)),
    })
  }),
)
