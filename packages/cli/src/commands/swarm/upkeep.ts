import { SwarmCleanup } from "@muster/contracts"
import { type CleanOptions, cleanSwarms, guardSwarmRun } from "@muster/core"
import { Effect } from "effect"
import { type OutputOptions, runCommand, show } from "../../output/run.ts"
import { safe } from "../../output/text.ts"
import { layerSwarms } from "./layer.ts"

const inWords = ({ tidied, removed, kept }: SwarmCleanup): string =>
  safe(
    [
      ...tidied.map((id) => `Cleaned up after ${id}.`),
      ...removed.map((id) => `Deleted ${id}.`),
      ...kept.map(({ reason }) => reason),
    ].join("\n"),
  ) || "Nothing to clean."

export const clean = (options: OutputOptions & CleanOptions): Promise<void> =>
  runCommand(
    options,
    Effect.flatMap(cleanSwarms(options), (cleanup) => show(options, SwarmCleanup, cleanup, inWords)).pipe(
      Effect.provide(layerSwarms),
    ),
  )

export const guard = ({ run }: { readonly run: string }): Promise<void> =>
  runCommand({}, Effect.provide(guardSwarmRun(run), layerSwarms))
