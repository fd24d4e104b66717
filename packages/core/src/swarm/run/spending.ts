import type { FileError, InvalidInputError, Worker } from "@muster/contracts"
import { Effect } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import { object } from "../../agents/json.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { forEachLine, parseLine } from "../../system/lines.ts"
import { type Member, readState, writeState } from "./members.ts"
import { type Place, swarmAgentNamed } from "./Run.ts"

export interface Spending {
  readonly cost_usd: number | undefined
  readonly tokens: number | undefined
}

/** What was spent since the last count. Agents report a session's running totals. */
export const countSpending = Effect.fnUntraced(function* (run: Place, member: Member, totals: Spending) {
  const { session = null, counted = { cost_usd: 0, tokens: 0 } } = (yield* readState(run, member.id)) ?? {}
  const since = (key: keyof Spending): number | undefined => {
    const total = totals[key]
    // A turn that fails early reports 0, which says nothing of the session's total.
    return total === undefined ? undefined : Math.max(0, total - counted[key])
  }
  const spent: Spending = { cost_usd: since("cost_usd"), tokens: since("tokens") }
  yield* writeState(run, member, {
    session,
    counted: { cost_usd: counted.cost_usd + (spent.cost_usd ?? 0), tokens: counted.tokens + (spent.tokens ?? 0) },
  })
  return spent
})

/** A session's running total as its transcript has it, which is the only place where an interactive agent reports it. */
export const recordedCost = ({
  agent,
  transcriptPath,
}: Pick<Worker, "agent" | "transcriptPath">): Effect.Effect<
  number | undefined,
  FileError | InvalidInputError,
  Agents | FileReader
> =>
  Effect.gen(function* () {
    let total: number | undefined
    if (transcriptPath === null) return total
    const { costIn } = yield* swarmAgentNamed(agent)
    yield* forEachLine(transcriptPath, 0, (line) => {
      total = costIn(object(parseLine(line))) ?? total
    })
    return total
  })
