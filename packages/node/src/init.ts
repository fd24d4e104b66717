import { type Init, layerBranches, layerInit } from "@muster/core"
import { Layer } from "effect"
import type { LocalServices } from "./control.ts"

/** `Init` on the host's git. */
export const layerGitInit: Layer.Layer<Init, never, LocalServices> = Layer.provide(layerInit, layerBranches)
