import { PruneReport } from "@muster/contracts"
import { pruneEvents, type PruneOptions } from "@muster/core"
import { layerFilesAndSettings } from "@muster/node/settings"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Layer } from "effect"
import { commandOn, type OutputOptions, show } from "../output/run.ts"
import { shortPath, table } from "../output/text.ts"

const size = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`

const inWords = ({ archives, keptBytes, applied }: PruneReport): string => {
  if (archives.length === 0) return `Nothing to remove. The archives hold ${size(keptBytes)}.`
  const freed = size(archives.reduce((sum, { bytes }) => sum + bytes, 0))
  const rows = archives.map(({ path, bytes }) => [shortPath(path), size(bytes)])
  const verdict = applied
    ? `Removed ${freed}, and kept ${size(keptBytes)}.`
    : `Add --apply to remove these ${freed} and keep ${size(keptBytes)}.`
  return `${table(["ARCHIVE", "SIZE"], rows)}\n${verdict}`
}

export const prune = commandOn(Layer.merge(layerFilesAndSettings(), layerFileLock))(function* (
  options: OutputOptions & PruneOptions,
) {
  const report = yield* pruneEvents(options)
  yield* show(options, PruneReport, report, inWords)
})
