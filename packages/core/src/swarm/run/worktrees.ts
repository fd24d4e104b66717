import { Path } from "@effect/platform"
import type { SwarmInstance } from "@muster/contracts/swarm/definition"
import { Effect, Hash } from "effect"
import { slug } from "../../agents/SwarmAgent.ts"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { makePrivateFolder, onDisk, removePrivate } from "../../system/privateFiles.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { swarmWorktreesIn } from "../../worktrees/naming.ts"
import { type BasedWorktree, Worktrees } from "../../worktrees/Worktrees.ts"
import { notice } from "../notices.ts"
import { nearestDirectory } from "./commands.ts"
import { type Run, saveRun } from "./Run.ts"
import { commandsMark } from "./teardown.ts"

const folderOf = Effect.fnUntraced(function* (run: Run) {
  const folder = swarmWorktreesIn((yield* Settings).home, (yield* Settings.current).worktrees.folder)
  return `${(yield* makeResolvePath)(folder)}/${run.id}`
})

/** git's output, or undefined if it refuses. */
const git = Effect.fnUntraced(function* (cwd: string, ...args: ReadonlyArray<string>) {
  const { exitCode, stdout } = yield* (yield* ProcessLauncher).run({ argv: ["git", ...args], cwd })
  return exitCode === 0 ? stdout.replace(/\n$/, "") : undefined
})

/** A branch of that name is used again, unless it is checked out elsewhere: then the new one gets a suffix. */
const checkOut = Effect.fnUntraced(function* (run: Run, repo: string, branch: string, path: string) {
  const worktrees = yield* Worktrees
  const usedBy = yield* git(repo, "for-each-ref", "--format=%(refname) %(worktreepath)", `refs/heads/${branch}`)
  if (usedBy === `refs/heads/${branch} `) {
    const worktree = { path, branch, repo, base: (yield* git(repo, "rev-parse", "HEAD")) ?? null }
    yield* worktrees.restore(worktree)
    return worktree
  }
  const created = yield* worktrees.create({ dir: repo, name: slug(branch), branch, path, workerId: commandsMark(run) })
  yield* Effect.forEach(created.warnings, notice)
  return created.worktree
})

/**
 * Moves instances into worktrees, one for each repository and name. `shared` is what `--worktree` said.
 * Each is saved as it is made, so that a failure or a kill loses track of none.
 */
export const enterWorktrees = Effect.fnUntraced(function* (run: Run, shared: string | boolean) {
  const { basename, dirname, join, relative } = yield* Path.Path
  const sharedName = typeof shared === "string" ? shared : `worktree-${run.id}`
  const made = new Map<string, BasedWorktree>()

  const move = Effect.fnUntraced(function* (directory: string, branch: string) {
    const existing = yield* nearestDirectory(directory)
    const repo = yield* git(existing, "rev-parse", "--show-toplevel")
    if (repo === undefined) return directory
    const key = (Hash.string(`${repo}\0${branch}`) >>> 0).toString(16)
    const path = join(yield* folderOf(run), `${basename(repo)}-${key}`, slug(branch))
    if (!made.has(path)) {
      yield* makePrivateFolder(dirname(path))
      made.set(path, yield* checkOut(run, repo, branch, path))
      yield* saveRun({ ...run, worktrees: [...made.values()] })
    }
    const inside = join(path, (yield* git(existing, "rev-parse", "--show-prefix")) ?? "", ".")
    // git doesn't check out a folder that is empty or ignored.
    yield* onDisk(inside, (fs) => fs.makeDirectory(inside, { recursive: true }))
    return join(inside, relative(existing, directory))
  })

  const instances: Array<SwarmInstance> = []
  for (const instance of run.definition.instances) {
    const wish = instance.worktree ?? shared !== false
    const branch = typeof wish === "string" ? wish : sharedName
    const directories = wish ? yield* Effect.forEach(instance.directories, (one) => move(one, branch)) : undefined
    instances.push({ ...instance, directories: directories ?? instance.directories })
  }
  return yield* saveRun({ ...run, worktrees: [...made.values()], definition: { ...run.definition, instances } })
})

/** Brings back the worktrees that the end of the run removed. */
export const reenterWorktrees = Effect.fnUntraced(function* (run: Run) {
  const directories = run.definition.instances.flatMap(({ directories }) => directories)
  for (const worktree of run.worktrees) {
    yield* (yield* Worktrees).restore(worktree)
    for (const inside of directories.filter((directory) => directory.startsWith(`${worktree.path}/`))) {
      yield* onDisk(inside, (fs) => fs.makeDirectory(inside, { recursive: true }))
    }
  }
})

/** Removes the worktrees, and gives a line for each that stays because it holds work. Branches stay. */
export const leaveWorktrees = Effect.fnUntraced(function* (run: Run) {
  const kept: Array<string> = []
  for (const worktree of run.worktrees) {
    if ((yield* (yield* FileReader).stat(worktree.path)) === undefined) continue
    const reasons = yield* (yield* Worktrees).release(worktree).pipe(
      Effect.map(({ keptBecause }) => keptBecause),
      Effect.catchAll(({ message }) => Effect.succeed([message])),
    )
    if (reasons.length > 0) kept.push(`Kept the worktree ${worktree.path}: ${reasons.join("; ")}`)
  }
  if (run.worktrees.length > 0) yield* removeEmpty(yield* folderOf(run))
  return kept
})

/** Removes the folders that held a run's worktrees, if no worktree is left in them. */
const removeEmpty = Effect.fnUntraced(function* (folder: string) {
  const { list } = yield* FileReader
  const contents = yield* Effect.forEach(yield* list(folder), ({ name }) => list(`${folder}/${name}`))
  if (contents.flat().length === 0) yield* removePrivate(folder)
})
