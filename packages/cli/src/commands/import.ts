import { ImportReport } from "@muster/contracts"
import { importClaudeTeam, PERMISSION_SWITCH } from "@muster/core"
import { Effect } from "effect"
import { type OutputOptions, remark, show } from "../output/run.ts"
import { oneLine, shortPath } from "../output/text.ts"
import { withWorkers } from "./withWorkers.ts"

const inWords = ({ dir, added, closed, skipped, live, settings }: ImportReport): string =>
  [
    `Workers from ${shortPath(dir)}: ${added} added (${closed} of them closed), ${skipped} known already.`,
    ...(live.length > 0 ? [`Still running, and now muster's: ${oneLine(live.join(", "))}.`] : []),
    ...(added - closed > live.length ? ["`muster ls` shows the stopped ones, and `muster resume` restarts them."] : []),
    ...Object.entries(settings).map(([key, value]) => `Set ${key} to ${oneLine(JSON.stringify(value))}.`),
  ].join("\n")

export const importTeam = withWorkers(function* (dir: string | undefined, options: OutputOptions) {
  const report = yield* importClaudeTeam(dir)
  yield* show(options, ImportReport, report, inWords)
  if (PERMISSION_SWITCH in report.settings) {
    yield* remark(
      `${PERMISSION_SWITCH} is now on: an MCP coordinator may skip and approve its workers' permissions. ` +
        `To turn it off: muster config set ${PERMISSION_SWITCH} false`,
    )
  }
  if (report.damagedLines > 0) yield* remark(`Torn or damaged lines that were passed over: ${report.damagedLines}.`)
  yield* Effect.forEach(report.warnings, remark)
})
