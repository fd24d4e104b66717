import { Effect } from "effect"
import { forEachLine, parseLine } from "../../system/lines.ts"
import type { AgentTurns } from "../abilities.ts"
import { object, string } from "../json.ts"

/** It holds a few paths. Longer lines, which are most of a transcript, needn't be parsed. */
const LONGEST_RECORD = 32_768

/** Claude Code 2.1 writes a `worktree-state` record at each move, whether by its EnterWorktree tool or by `--worktree`. */
export const enteredWorktree: NonNullable<AgentTurns["enteredWorktree"]> = (transcriptPath, from) =>
  Effect.gen(function* () {
    let entered: string | null | undefined
    yield* forEachLine(transcriptPath, from, (line) => {
      if (line.length > LONGEST_RECORD) return
      const record = object(parseLine(line))
      if (record.type === "worktree-state") entered = string(object(record.worktreeSession).worktreePath) ?? null
    })
    return entered
  })
