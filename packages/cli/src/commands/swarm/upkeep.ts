import { SwarmCleanup } from "@muster/contracts"
import { type CleanOptions, cleanSwarms, guardSwarmRun } from "@muster/core"
import { type OutputOptions, show } from "../../output/run.ts"
import { safe } from "../../output/text.ts"
import { withSwarms } from "./layer.ts"

const inWords = ({ tidied, removed, kept }: SwarmCleanup): string =>
  safe(
    [
      ...tidied.map((id) => `Cleaned up after ${id}.`),
      ...removed.map((id) => `Deleted ${id}.`),
      ...kept.map(({ reason }) => reason),
    ].join("\n"),
  ) || "Nothing to clean."

export const clean = withSwarms(function* (options: OutputOptions & CleanOptions) {
  const cleanup = yield* cleanSwarms(options)
  yield* show(options, SwarmCleanup, cleanup, inWords)
})

export const guard = withSwarms(function* ({ run }: { readonly run: string }) {
  yield* guardSwarmRun(run)
})
