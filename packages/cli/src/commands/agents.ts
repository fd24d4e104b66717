import { InstalledAgent } from "@muster/contracts"
import { examineAgents } from "@muster/core"
import { Schema } from "effect"
import { type OutputOptions, show } from "../output/run.ts"
import { colour, oneLine, table } from "../output/text.ts"
import { withWorkers } from "./withWorkers.ts"

const Listing = Schema.Struct({ agents: Schema.Array(InstalledAgent) })

const installedAs = ({ installed, version, testedVersion }: InstalledAgent): string => {
  if (!installed) return "no"
  return version === null ? "yes" : (version === testedVersion ? colour.green : colour.yellow)(oneLine(version))
}

const inWords = ({ agents }: typeof Listing.Type): string => {
  const rows = agents.map((agent) => [
    oneLine(agent.name),
    installedAs(agent),
    oneLine(agent.testedVersion ?? "-"),
    agent.abilities.join(", "),
  ])
  const problems = agents.flatMap(({ problem }) => (problem === null ? [] : [`\n${oneLine(problem)}`]))
  return [table(["AGENT", "INSTALLED", "TESTED", "ABILITIES"], rows), problems.join("")].filter(Boolean).join("\n")
}

export const agents = withWorkers(function* (options: OutputOptions) {
  const agents = yield* examineAgents
  yield* show(options, Listing, { agents }, inWords)
})
