import { ScanResult } from "@muster/contracts"
import { AgentSessionScanner } from "@muster/core"
import { layerHistory } from "@muster/node/history"
import { commandOn, type OutputOptions, show } from "../output/run.ts"
import { remarkOnGaps } from "../output/skips.ts"
import { ago, shortPath, table } from "../output/text.ts"

const inWords = ({ candidates }: ScanResult): string =>
  candidates.length === 0
    ? "No projects found. They appear here once an agent has run in a directory that still exists. Workers' worktrees don't count."
    : table(
        ["PROJECT", "AGENTS", "SESSIONS", "ACTIVE", "IMPORTED"],
        candidates.map((project) => [
          shortPath(project.path),
          project.sources.join(", "),
          String(project.threadCount),
          ago(project.lastActiveAt),
          project.alreadyImported ? "yes" : "",
        ]),
      )

export const scan = commandOn(layerHistory())(function* (options: OutputOptions) {
  const result = yield* (yield* AgentSessionScanner).scan()
  yield* show(options, ScanResult, result, inWords)
  yield* remarkOnGaps(result)
})
