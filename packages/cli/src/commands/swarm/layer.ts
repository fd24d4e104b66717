import { SwarmCommand } from "@muster/core/swarm/SwarmCommand"
import { layerMuster } from "@muster/node/layer"
import { Layer } from "effect"

/** All of muster, and the way to start this very copy of it again. */
export const layerSwarms = Layer.merge(
  layerMuster(),
  Layer.sync(SwarmCommand, () => ({ program: process.execPath, args: [process.argv[1] ?? "", "swarm"] })),
)
