import { Path } from "@effect/platform"
import { ListWorktreesInput } from "@muster/contracts/team/inputs"
import { projectRoot } from "../../history/projectRoot.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { WORKTREES_FOLDER } from "../../worktrees/naming.ts"
import { folderFor } from "../../worktrees/places.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { teamTool } from "./tool.ts"

/** An orphan is removed only if it holds no file. */
export const listWorktrees = teamTool({
  name: "list_worktrees",
  description: "List a repository's worker worktrees, and optionally remove the orphaned folders.",
  effect: "destroy",
  input: ListWorktreesInput,
  *handle({ repo_path, remove_orphans }) {
    const worktrees = yield* Worktrees
    const repo = yield* projectRoot((yield* makeResolvePath)(repo_path))
    const found = yield* worktrees.list(repo)
    const removed = remove_orphans ? (yield* worktrees.prune(repo, { orphansOnly: true })).removed : []
    return {
      repo_path: repo,
      worktrees_dir: yield* folderFor(repo, (yield* Path.Path).join(repo, WORKTREES_FOLDER)),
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
  },
})
