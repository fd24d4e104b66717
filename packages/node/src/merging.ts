import { type Forge, layerBranches, layerFleetMerging, layerGatekeeper, layerMerging, type Merging } from "@muster/core"
import { Layer } from "effect"
import type { ControlServices, LocalServices } from "./control.ts"
import { layerForge } from "./forge/layer.ts"

const layerOnGit: Layer.Layer<Merging, never, LocalServices | Forge> = Layer.provide(layerMerging, [
  layerBranches,
  layerGatekeeper(),
])

/** `Merging` for this machine's workers alone. */
export const layerLocalMerging: Layer.Layer<Merging, never, LocalServices> = Layer.provide(layerOnGit, layerForge)

/** `Merging` on the host's git. It stands apart from `layerControl`, so that other commands don't load it. */
export const layerGitMerging: Layer.Layer<Merging, never, ControlServices | Forge> = Layer.provide(
  layerFleetMerging,
  layerOnGit,
)
