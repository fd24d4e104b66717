// Adds so many idle headless workers from one process, which is far quicker than a command for each.
import { Workers } from "@muster/core"
import { layerControl } from "@muster/node/control"
import { Effect } from "effect"

await Effect.flatMap(Workers, ({ spawn }) => spawn({ headless: true, worktree: false })).pipe(
  Effect.repeatN(Number(process.argv[2]) - 1),
  Effect.provide(layerControl()),
  Effect.runPromise,
)
