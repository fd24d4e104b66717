import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { layerSettingsMemory } from "@muster/core/testing/index"
import { layerHost, layerProcessLauncher } from "@muster/node"
import { Effect, Layer } from "effect"
import { serve } from "../../e2e/dashboard/support.ts"
import type { Sandbox } from "../../e2e/support/index.ts"
import { openInBrowser } from "../../packages/cli/src/serve/browser.ts"
import { keepLively, startFleet } from "./fleet.ts"

/** Opens the dashboard and fills it, until Ctrl-C. `--no-open` only prints the link. */
export async function serveFleet(box: Sandbox): Promise<void> {
  const { url, server } = await serve(box)
  console.log(`\nThe dashboard is at ${url}\nAgents are starting. Ctrl-C ends them all.`)
  if (!process.argv.includes("--no-open")) {
    // From out here: the sandbox has no display, and none of the user's browser settings.
    const layer = Layer.mergeAll(
      Layer.provide(layerProcessLauncher, layerHost),
      NodeFileSystem.layer,
      layerSettingsMemory({ home: box.musterHome }),
    )
    await Effect.runPromise(Effect.provide(openInBrowser(url), layer))
  }
  await startFleet(box)
  console.log("The fleet is up. Two workers are waiting for you.")
  await keepLively(box, server.exited)
}
