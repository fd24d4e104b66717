import { Forge } from "@muster/core"
import { dependencies } from "@muster/core/tracing"
import type { GitServices } from "@muster/core/worktrees/git"
import { Effect, Layer } from "effect"

export type ForgeNeeds = GitServices

/** GitHub through the user's `gh`, and the hosts in the setting `forges`. Their code loads at the first `open`. */
export const layerForge: Layer.Layer<Forge, never, ForgeNeeds> = Layer.effect(
  Forge,
  Effect.gen(function* () {
    const context = yield* dependencies<ForgeNeeds>()
    const load = Effect.promise(() => import("./connect.ts"))
    const forge = yield* Effect.cached(Effect.uninterruptible(Effect.map(load, ({ forgeIn }) => forgeIn(context))))
    return Forge.of({ open: (dir, into) => Effect.flatMap(forge, ({ open }) => open(dir, into)) })
  }),
)
