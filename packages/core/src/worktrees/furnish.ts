import { Effect } from "effect"
import { someOf } from "../someOf.ts"
import { FileReader } from "../system/FileReader.ts"
import { replaceFile } from "../system/privateFiles.ts"
import { runCommands } from "./commands.ts"
import { changedFiles, setUpFingerprints } from "./files.ts"
import { git } from "./git.ts"
import { copyIncluded, fingerprints, INCLUDE_FILE } from "./included.ts"
import { type Note, writeNote } from "./notes.ts"
import { type Repository, withRepositoryLock } from "./repository.ts"
import { copySubmodules } from "./submodules.ts"

/**
 * Outside the lock, since an install can take minutes. What the set-up does to any file is not work.
 * Returns a warning for each submodule that it lacks.
 */
export const furnish = Effect.fnUntraced(function* (repository: Repository, path: string, note: Note) {
  const source = note.source ?? repository.root
  const warnings = yield* copySubmodules(source, path)
  const copied = yield* copyIncluded(source, path)
  yield* runCommands("setup", repository.root, path, note)
  const left = yield* setUpFingerprints(path)
  const setUp = Object.keys(left).length > 0 ? left : undefined
  if (copied.length > 0 || setUp !== undefined) {
    const included = Object.fromEntries(yield* fingerprints(path, copied))
    yield* writeNote(repository, path, { ...note, included, setUp }).pipe(withRepositoryLock(repository))
  }
  return warnings
})

/** Ignored files that no worktree needs: those of editors, agents and the system, and caches. */
export const CLUTTER =
  /(^|\/)(\.worktrees|\.DS_Store|\.idea|\.vscode|__pycache__|coverage|htmlcov|\.nyc_output|\.\w*_?cache)\/?$|\.(log|pyc|swp)$/

/** Said once for a repository. What was included, or made by the set-up, isn't missing. */
const missingIgnored = Effect.fnUntraced(function* (
  { gitDir }: Repository,
  ignored: ReadonlyArray<string>,
  path: string,
) {
  const { stat } = yield* FileReader
  const told = `${gitDir}/muster-told-of-ignored`
  if ((yield* stat(told)) !== undefined) return []
  const missing = yield* Effect.filter(ignored, (file) =>
    CLUTTER.test(file) ? Effect.succeed(false) : Effect.map(stat(`${path}/${file}`), (info) => info === undefined),
  )
  if (missing.length === 0) return []
  yield* replaceFile(told, "")
  return [
    `Worktrees lack the files that git ignores here (${someOf(missing)}). \`muster init\` finds out what to copy by .worktreeinclude, and what to install by worktrees.setup.`,
  ]
})

/** A task is given what its plan says, and where that lies. */
const MAY_BE_PLAN = /\.(md|txt|ya?ml)$|(^|\/)(prd|tasks)\.json$/

/** Warnings of what the checkout at `dir` has and the new worktree has not. */
export const whatItLacks = Effect.fnUntraced(function* (
  repository: Repository,
  dir: string,
  path: string,
  isTask?: boolean,
) {
  if ((yield* git(dir, ["rev-parse", "--is-inside-work-tree"])) !== "true") return []
  const { uncommitted, untracked, ignored } = yield* changedFiles(dir)
  const files = [...uncommitted, ...untracked.filter((file) => !isTask || !MAY_BE_PLAN.test(file))].filter(
    (file) => file !== INCLUDE_FILE,
  )
  const unseen = `The worker won't see your uncommitted changes (${someOf(files)}). Commit them first, or do without a worktree.`
  return [...(files.length === 0 ? [] : [unseen]), ...(yield* missingIgnored(repository, ignored, path))]
})
