import { layerBranches, layerMerging, type Merging } from "@muster/core"
import { Layer } from "effect"
import type { ControlServices } from "./control.ts"

/** `Merging` on the host's git. It stands apart from `layerControl`, so that other commands don't load it. */
export const layerGitMerging: Layer.Layer<Merging, never, ControlServices> = Layer.provide(layerMerging, layerBranches)
