import type { FileError, ProcessError, SettingsError } from "@muster/contracts"
import { Effect } from "effect"
import { isOpen } from "../../registry/states.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import type { Sensing } from "../needs.ts"
import type { Ledger } from "../store/Ledger.ts"
import { followerFor } from "../store/records.ts"
import { worktreeOf } from "../view.ts"

/** An agent may rename or switch its branch, or move into a worktree of its own. */
export const followCheckout = (
  ledger: Ledger,
): Effect.Effect<void, FileError | ProcessError | SettingsError, Sensing | Worktrees> =>
  Effect.gen(function* () {
    const { base, record } = ledger
    if (!isOpen(record)) return
    const [worktree, worktrees] = [worktreeOf(record), yield* Worktrees]
    if (worktree && record.worker_state !== "starting") {
      // A worktree that can't be read says nothing of its worker's state.
      const branch = yield* Effect.orElseSucceed(worktrees.currentBranch(worktree), () => undefined)
      if (branch !== undefined) ledger.learn({ worktree_branch: branch })
    }
    const { transcript_path: path, transcript_offset, agent_session_id } = record
    if (path === null || (path === base.transcript_path && transcript_offset === base.transcript_offset)) return
    const { enteredWorktree } = yield* followerFor(record)
    const from = agent_session_id === base.agent_session_id ? base.transcript_offset : 0
    const entered = enteredWorktree && (yield* enteredWorktree(path, from))
    if (entered !== undefined && entered !== (record.entered_worktree ?? null))
      ledger.learn({ entered_worktree: entered })
  })
