import { WorktreeError } from "@muster/contracts"
import { Effect } from "effect"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import { withoutGitLocation } from "./git.ts"
import { copyIncluded, fingerprints } from "./included.ts"
import { type Note, writeNote } from "./notes.ts"
import { type Repository, withRepositoryLock } from "./repository.ts"

const SETUP_LINES_SHOWN = 20

/** The command comes from the user's config alone: a repository that could name one could run anything. */
const runSetup = Effect.fnUntraced(function* (root: string, path: string, workerId: string | null) {
  const host = yield* Host
  const resolvePath = yield* makeResolvePath
  const { setup } = (yield* (yield* Settings).current).worktrees
  for (const [repo, command] of Object.entries(setup)) {
    if ((yield* (yield* FileReader).realPath(resolvePath(repo, host.home))) !== root) continue
    const own = { MUSTER_REPO: root, MUSTER_WORKTREE: path, [WORKER_VARIABLE]: workerId ?? "" }
    const program = { argv: ["/bin/sh", "-c", command], cwd: path, env: { ...withoutGitLocation(host.env), ...own } }
    const { exitCode, stdout, stderr } = yield* (yield* ProcessLauncher).run(program)
    if (exitCode === 0) continue
    const lastLines = `${stdout}${stderr}`.trimEnd().split("\n").slice(-SETUP_LINES_SHOWN).join("\n")
    const cause = `The set-up command of ${root} exited ${exitCode}. Fix worktrees.setup in the config, or add --no-worktree.`
    yield* new WorktreeError({ message: `${cause}\n${lastLines}`.trimEnd() })
  }
})

/** Outside the lock, since an install can take minutes. What the set-up does to an included file is not work. */
export const furnish = Effect.fnUntraced(function* (repository: Repository, path: string, note: Note) {
  const copied = yield* copyIncluded(repository.root, path)
  yield* runSetup(repository.root, path, note.workerId)
  if (copied.length === 0) return
  const included = Object.fromEntries(yield* fingerprints(path, copied))
  yield* writeNote(repository, path, { ...note, included }).pipe(withRepositoryLock(repository))
})
