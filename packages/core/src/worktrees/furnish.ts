import { WorktreeError } from "@muster/contracts"
import { Effect } from "effect"
import { currentSettings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import { setUpFingerprints } from "./files.ts"
import { withoutGitLocation } from "./git.ts"
import { copyIncluded, fingerprints } from "./included.ts"
import { type Note, writeNote } from "./notes.ts"
import { type Repository, withRepositoryLock } from "./repository.ts"
import { copySubmodules } from "./submodules.ts"

const SETUP_LINES_SHOWN = 20

/** The command comes from the user's config alone: a repository that could name one could run anything. */
const runSetup = Effect.fnUntraced(function* (root: string, path: string, { workerId, source = root }: Note) {
  const host = yield* Host
  const resolvePath = yield* makeResolvePath
  const { setup, timeout_minutes: minutes } = (yield* currentSettings).worktrees
  for (const [repo, command] of Object.entries(setup)) {
    const real = yield* (yield* FileReader).realPath(resolvePath(repo, host.home))
    if (real !== root && real !== source) continue
    const own = { MUSTER_REPO: source, MUSTER_WORKTREE: path, [WORKER_VARIABLE]: workerId ?? "" }
    const program = { argv: ["/bin/sh", "-c", command], cwd: path, env: { ...withoutGitLocation(host.env), ...own } }
    const message = `The set-up command of ${root} didn't end within ${minutes} min. Fix worktrees.setup, or raise worktrees.timeout_minutes.`
    const { exitCode, stdout, stderr } = yield* Effect.timeoutFail((yield* ProcessLauncher).run(program), {
      duration: `${minutes} minutes`,
      onTimeout: () => new WorktreeError({ message }),
    })
    if (exitCode === 0) continue
    const lastLines = `${stdout}${stderr}`.trimEnd().split("\n").slice(-SETUP_LINES_SHOWN).join("\n")
    const cause = `The set-up command of ${root} exited ${exitCode}. Fix worktrees.setup in the config, or add --no-worktree.`
    yield* new WorktreeError({ message: `${cause}\n${lastLines}`.trimEnd() })
  }
})

/**
 * Outside the lock, since an install can take minutes. What the set-up does to any file is not work.
 * Returns a warning for each submodule that it lacks.
 */
export const furnish = Effect.fnUntraced(function* (repository: Repository, path: string, note: Note) {
  const source = note.source ?? repository.root
  const warnings = yield* copySubmodules(source, path)
  const copied = yield* copyIncluded(source, path)
  yield* runSetup(repository.root, path, note)
  const left = yield* setUpFingerprints(path)
  const setUp = Object.keys(left).length > 0 ? left : undefined
  if (copied.length > 0 || setUp !== undefined) {
    const included = Object.fromEntries(yield* fingerprints(path, copied))
    yield* writeNote(repository, path, { ...note, included, setUp }).pipe(withRepositoryLock(repository))
  }
  return warnings
})
