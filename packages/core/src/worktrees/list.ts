import { Effect } from "effect"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { isWithin } from "../system/paths.ts"
import { knownWorkers, statusOf, type WorktreeFacts, listOrphans } from "./inventory.ts"
import { commitsAhead } from "./landed.ts"
import { isScratch } from "./naming.ts"
import { readNotes } from "./notes.ts"
import { outsideFolder } from "./places.ts"
import { type Checkout, listCheckouts, type Repository } from "./repository.ts"
import { workOrTrouble } from "./work.ts"

/** Each worktree costs a few git processes. */
const READS_AT_ONCE = 4

export const listWorktrees = Effect.fnUntraced(function* (repository: Repository) {
  const { root } = repository
  const { home } = yield* Settings
  const folder = yield* (yield* FileReader).realPath(repository.folder)
  const outside = yield* outsideFolder(root)
  const [, ...checkouts] = yield* listCheckouts(root)
  const notes = yield* readNotes(repository)
  const records = yield* knownWorkers
  const shown = checkouts
    .filter(({ path }) => !isScratch(path))
    .filter(
      ({ path }) =>
        path in notes ||
        isWithin(path, folder ?? repository.folder) ||
        isWithin(path, outside) ||
        records.some((record) => record.worktree_path === path),
    )
  const readStatus = Effect.fnUntraced(function* (checkout: Checkout) {
    const { path, branch, commit } = checkout
    const note = notes[path]
    const found: WorktreeFacts = {
      path,
      branch,
      commit,
      repo: root,
      registered: true,
      commitsAhead: commit === null ? 0 : yield* commitsAhead(root, commit, note ?? { base: null }),
      work: yield* workOrTrouble(repository, checkout, checkouts, note),
      isOurs: note?.home === home,
      workerId: note?.workerId ?? null,
    }
    const status = statusOf(found, records)
    return checkout.isLocked ? { ...status, keptBecause: [...status.keptBecause, "it is locked"] } : status
  })
  const paths = checkouts.map(({ path }) => path)
  // Where .worktrees is a link, the folder behind it may hold anything.
  const own = folder === repository.folder ? [folder, outside] : [outside]
  const orphans = (yield* Effect.forEach(own, (one) => listOrphans(root, one, paths))).flat()
  return [
    ...(yield* Effect.forEach(shown, readStatus, { concurrency: READS_AT_ONCE })),
    ...orphans.map((orphan) => statusOf(orphan, records)),
  ]
})
