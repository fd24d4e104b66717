import { Path } from "@effect/platform"
import type { WorktreeError, WorktreeStatus } from "@muster/contracts"
import type { ListWorktreesInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { projectRoot } from "../../history/projectRoot.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { type Host, makeResolvePath } from "../../system/Host.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"

interface WorktreeView extends Pick<WorktreeStatus, "path" | "name" | "branch" | "commit" | "registered" | "dirty"> {
  readonly removed: boolean
  readonly worker: string | null
  readonly commits_ahead: number
  readonly kept_because: ReadonlyArray<string>
}

export interface WorktreesView {
  readonly repo_path: string
  readonly worktrees_dir: string
  readonly worktrees: ReadonlyArray<WorktreeView>
  readonly total: number
  readonly orphan_count: number
  readonly removed_count: number
}

/** An orphan is removed only if it holds no file. */
export const listWorktrees = ({
  repo_path,
  remove_orphans,
}: typeof ListWorktreesInput.Type): Effect.Effect<
  WorktreesView,
  WorktreeError,
  Worktrees | Host | FileReader | Path.Path
> =>
  Effect.gen(function* () {
    const worktrees = yield* Worktrees
    const repo = yield* projectRoot((yield* makeResolvePath)(repo_path))
    const found = yield* worktrees.list(repo)
    const removed = remove_orphans ? (yield* worktrees.prune(repo, { orphansOnly: true })).removed : []
    return {
      repo_path: repo,
      worktrees_dir: (yield* Path.Path).join(repo, ".worktrees"),
      worktrees: found.map(({ repo: _, worker, commitsAhead, keptBecause, ...facts }) => ({
        ...facts,
        removed: removed.some(({ path }) => path === facts.path),
        worker: worker?.name ?? null,
        commits_ahead: commitsAhead,
        kept_because: keptBecause,
      })),
      total: found.length,
      orphan_count: found.filter(({ registered }) => !registered).length,
      removed_count: removed.length,
    }
  })
