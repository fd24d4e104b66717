import { SearchInput, UsageInput } from "@muster/contracts/team/inputs"
import { SessionIndex } from "../../history/SessionIndex.ts"
import { readUsage } from "../../history/index/workerSessions.ts"
import { Workers } from "../../workers/Workers.ts"
import { parseTime } from "./times.ts"
import { teamTool } from "./tool.ts"

export const search = teamTool({
  name: "search",
  description:
    "Search the prompts, replies and tool inputs of every agent's session on this machine, best " +
    "hits first. `muster show SESSION_ID` prints a hit's conversation.",
  effect: "read",
  progress: "Reading history",
  input: SearchInput,
  *handle({ query, ...options }) {
    const since = yield* parseTime("since", options.since)
    return yield* (yield* SessionIndex).search(query, { ...options, since })
  },
})

export const usage = teamTool({
  name: "usage",
  description:
    "Count the tokens of every session on this machine, or of one worker, and their cost at list prices, by day, project, model, session or worker.",
  effect: "read",
  progress: "Reading history",
  input: UsageInput,
  *handle({ worker, ...options }) {
    const since = yield* parseTime("since", options.since)
    const until = yield* parseTime("until", options.until)
    const query = { ...options, since, until }
    return yield* worker === undefined ? readUsage(query) : (yield* Workers).usage(worker, query)
  },
})
