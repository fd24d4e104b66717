import { SwarmCommand } from "@muster/core"
import { layerControl } from "@muster/node/control"
import { Layer } from "effect"
import { commandOn } from "../../output/run.ts"

/** All of muster, and the way to start this very copy of it again. */
export const layerSwarms = Layer.merge(
  layerControl(),
  Layer.sync(SwarmCommand, () => ({ program: process.execPath, args: [process.argv[1] ?? "", "swarm"] })),
)

export const withSwarms = commandOn(layerSwarms)
