import { SearchInput, UsageInput } from "@muster/contracts/team/inputs"
import type { SessionIndex } from "@muster/core"
import { searchHistory, type TaggedFailure, usageOfHistory } from "@muster/core/team"
import { type Context, Effect } from "effect"
import { type Tool, withProgress } from "../tool.ts"
import { teamTool } from "./define.ts"
import type { TeamServices } from "./services.ts"

/** Run at each use of the index, so that a server that never searches never loads SQLite. */
export type LoadIndex = Effect.Effect<Context.Context<SessionIndex>, TaggedFailure>

const withIndex = <A, R>(
  loadIndex: LoadIndex,
  query: Effect.Effect<A, TaggedFailure, R>,
): Effect.Effect<A, TaggedFailure, Exclude<R, SessionIndex>> =>
  Effect.flatMap(loadIndex, (index) => Effect.provide(query, index))

export const historyTools = (loadIndex: LoadIndex): ReadonlyArray<Tool<TeamServices>> => [
  teamTool({
    name: "search",
    description:
      "Search the prompts, replies and tool inputs of every agent's session on this machine, best " +
      "hits first. `muster show SESSION_ID` prints a hit's conversation.",
    effect: "read",
    input: SearchInput,
    handle: (input, call) => withProgress(call, "Reading history", withIndex(loadIndex, searchHistory(input))),
  }),
  teamTool({
    name: "usage",
    description:
      "Count the tokens of every session on this machine, or of one worker, and their cost at list prices, by day, project, model, session or worker.",
    effect: "read",
    input: UsageInput,
    handle: (input, call) => withProgress(call, "Reading history", withIndex(loadIndex, usageOfHistory(input))),
  }),
]
