import { type AgentName, UsageLimits } from "@muster/contracts"
import { readUsageLimits } from "@muster/core"
import { type OutputOptions, show } from "../output/run.ts"
import { ago, localTime, oneLine, table } from "../output/text.ts"
import { withWorkers } from "./withWorkers.ts"

const resetOf = (resetsAt: string | null): string =>
  resetsAt === null ? "" : `${localTime(resetsAt)}${Date.parse(resetsAt) < Date.now() ? " (over)" : ""}`

const inWords = ({ limits }: UsageLimits): string =>
  limits.length === 0
    ? "No agent has told of its usage windows. They do so only with a subscription."
    : table(
        ["AGENT", "WINDOW", "USED", "RESETS", "SEEN"],
        limits.flatMap(({ agent, seenAt, windows }) =>
          windows.map(({ name, usedPercent, resetsAt }) => [
            agent,
            oneLine(name),
            `${usedPercent}%`,
            resetOf(resetsAt),
            ago(seenAt),
          ]),
        ),
      )

export const limits = withWorkers(function* (options: OutputOptions & { readonly agent?: AgentName }) {
  const found = yield* readUsageLimits(options)
  yield* show(options, UsageLimits, found, inWords)
})
