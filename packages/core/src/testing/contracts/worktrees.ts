import { FileSystem } from "@effect/platform"
import { WorkerId, type WorkerRecord } from "@muster/contracts"
import { Array, Effect } from "effect"
import { newRecord } from "../../registry/record.ts"
import { Host } from "../../system/Host.ts"
import { nowIso } from "../../time.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { type BasedWorktree, type CreateWorktree, Worktrees } from "../../worktrees/Worktrees.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"
import { textOf } from "./probes.ts"

const { exists, makeDirectory, writeFileString } = Effect.serviceFunctions(FileSystem.FileSystem)
const { diff, isRepository, list, prune, release, restore } = Effect.serviceFunctions(Worktrees)

const create = Effect.fnUntraced(function* (name: string, request: Partial<CreateWorktree> = {}) {
  return (yield* (yield* Worktrees).create({ dir: (yield* Host).cwd, name, ...request })).worktree
})

const register = Effect.fnUntraced(function* (name: string, facts: Partial<WorkerRecord>) {
  const created_at = yield* nowIso
  const record = newRecord({ session_id: WorkerId.make(name), name, created_at, ...facts })
  yield* (yield* SessionRegistry).update(() => Effect.succeed([{ type: "worker_started", record }]))
})

/** What every `Worktrees` must do. The host's directory must be a repository with `src/app.txt` committed as `one\n`. */
export const worktreesContract: ReadonlyArray<
  ContractCase<Worktrees | SessionRegistry | FileSystem.FileSystem | Host>
> = [
  {
    name: "a worktree is planned first, then made under .worktrees, and a subfolder maps into it",
    run: Effect.gen(function* () {
      const { cwd: repo } = yield* Host
      const fs = yield* FileSystem.FileSystem
      const planned: Array<[BasedWorktree, boolean]> = []
      const onPlanned = (plan: BasedWorktree): Effect.Effect<void> =>
        Effect.map(Effect.orDie(fs.exists(plan.path)), (isThere) => void planned.push([plan, isThere]))
      const { worktree, cwd, warnings } = yield* (yield* Worktrees).create({
        dir: `${repo}/src`,
        name: "ada",
        onPlanned,
      })
      const path = `${repo}/.worktrees/ada`
      yield* expectEqual(worktree, { ...worktree, path, branch: "ada", repo })
      yield* expectEqual(planned, [[worktree, false]])
      yield* expectEqual([cwd, warnings, yield* textOf(`${cwd}/app.txt`)], [`${path}/src`, [], "one\n"])
    }),
  },
  {
    name: "one that is asked for outside the checkout lies there, and is listed, removed and restored as any other",
    run: Effect.gen(function* () {
      const { cwd: repo } = yield* Host
      const worktree = yield* create("ada", { outside: true })
      yield* expectTrue(!worktree.path.startsWith(`${repo}/`) && worktree.path.endsWith("/ada"), worktree.path)
      yield* expectEqual(
        (yield* list()).map(({ path }) => path),
        [worktree.path],
      )
      yield* expectEqual([(yield* release(worktree)).removed, yield* list()], [true, []])
      yield* restore(worktree)
      yield* expectEqual(yield* textOf(`${worktree.path}/src/app.txt`), "one\n")
    }),
  },
  {
    name: "a folder outside any repository, or an unknown base, gets no worktree",
    run: Effect.gen(function* () {
      const { cwd: repo } = yield* Host
      yield* expectEqual([yield* isRepository(`${repo}/src`), yield* isRepository("/")], [true, false])
      const outside = yield* Effect.flip(create("ada", { dir: "/" }))
      yield* expectTrue(outside.message.includes("isn't in a git repository"), outside.message)
      const unknown = yield* Effect.flip(create("ada", { base: "--nowhere" }))
      yield* expectTrue(unknown.message.includes('"--nowhere"'), unknown.message)
      yield* expectEqual(yield* list(repo), [])
    }),
  },
  {
    name: "eight at once with one name each get a folder and a branch of their own",
    run: Effect.gen(function* () {
      const made = yield* Effect.all(Array.replicate(create("ada"), 8), { concurrency: "unbounded" })
      const names = ["ada", ...Array.makeBy(7, (at) => `ada-${at + 2}`)]
      yield* expectEqual(made.map(({ branch }) => branch).sort(), names)
      yield* expectEqual((yield* list()).map(({ name }) => name).sort(), names)
    }),
  },
  {
    name: "a name is never a path, and a worktree made from another belongs to the main repository",
    run: Effect.gen(function* () {
      const first = yield* create("ada")
      const { path, branch, repo } = yield* create("../../$(b) o..b.lock", { dir: first.path })
      yield* expectEqual([path, branch, repo], [`${first.repo}/.worktrees/b-o-b-lock`, "b-o-b-lock", first.repo])
    }),
  },
  {
    name: "a clean worktree is removed, again and again, and comes back from its branch",
    run: Effect.gen(function* () {
      const worktree = yield* create("ada")
      const { path, branch, repo } = worktree
      const released = { path, branch, repo, removed: true, keptBecause: [], commitsAhead: 0 }
      yield* expectEqual(
        [yield* release(worktree), yield* release(worktree)],
        [released, { ...released, wasGone: true }],
      )
      yield* expectEqual([yield* exists(path), yield* diff(worktree)], [false, ""])
      yield* restore(worktree)
      yield* expectEqual(yield* textOf(`${path}/src/app.txt`), "one\n")
    }),
  },
  {
    name: "an empty branch is dropped only on request",
    run: Effect.gen(function* () {
      yield* release(yield* create("ada"), { dropEmptyBranch: true })
      const again = yield* create("ada")
      yield* release(again)
      yield* expectEqual([again.branch, (yield* create("ada")).branch], ["ada", "ada-2"])
    }),
  },
  ...["src/app.txt", "new.txt"].map((file) => ({
    name: `a change to ${file} shows in the diff, and is kept until it is discarded`,
    run: Effect.gen(function* () {
      const worktree = yield* create("ada")
      yield* writeFileString(`${worktree.path}/${file}`, "two\n")
      const patch = yield* diff(worktree)
      yield* expectTrue(patch.includes(`+++ b/${file}\n`) && patch.endsWith("+two\n"), `a patch, not ${patch}`)
      const { removed, keptBecause } = yield* release(worktree, { dropEmptyBranch: true })
      yield* expectEqual([removed, keptBecause.map((reason) => reason.includes(file))], [false, [true]])
      yield* restore(worktree)
      yield* expectEqual(yield* textOf(`${worktree.path}/${file}`), "two\n")
      yield* expectEqual((yield* release(worktree, { discard: true })).removed, true)
      yield* expectEqual(yield* exists(worktree.path), false)
    }),
  })),
  {
    name: "a worktree stays while another open worker works in it",
    run: Effect.gen(function* () {
      const worktree = yield* create("ada")
      yield* register("bob", { worker_state: "idle", project_path: `${worktree.path}/src` })
      yield* expectEqual((yield* release(worktree)).keptBecause, ["bob works in it"])
    }),
  },
  {
    name: "a closed worker's path isn't given to the next of that name",
    run: Effect.gen(function* () {
      const old = yield* create("ada")
      yield* register("ada", { worker_state: "closed", worktree_path: old.path })
      yield* release(old, { dropEmptyBranch: true })
      yield* expectEqual((yield* create("ada")).path, `${old.path}-2`)
    }),
  },
  {
    name: "pruning removes what is closed and clean, and orphans with no file, and nothing else",
    run: Effect.gen(function* () {
      const folder = `${(yield* Host).cwd}/.worktrees`
      const states = { done: "closed", dirty: "closed", crashed: "stopped" } as const
      for (const [name, worker_state] of Object.entries(states))
        yield* register(name, { worker_state, worktree_path: (yield* create(name)).path })
      yield* register("starting", { worker_state: "starting" })
      yield* create("starting", { workerId: "starting" })
      yield* makeDirectory(`${folder}/empty/inner`, { recursive: true })
      yield* makeDirectory(`${folder}/full/inner`, { recursive: true })
      for (const file of ["dirty/new.txt", "full/inner/new.txt"]) yield* writeFileString(`${folder}/${file}`, "work")

      const rows = (yield* list()).map(({ name, worker, dirty, registered }) => [
        name,
        worker?.closed,
        dirty,
        registered,
      ])
      yield* expectEqual(rows.sort(), [
        ["crashed", false, false, true],
        ["dirty", true, true, true],
        ["done", true, false, true],
        ["empty", undefined, false, false],
        ["full", undefined, true, false],
        ["starting", false, false, true],
      ])
      yield* expectEqual(
        (yield* prune(undefined, { orphansOnly: true })).removed.map(({ name }) => name),
        ["empty"],
      )
      yield* expectEqual(
        (yield* prune()).removed.map(({ name }) => name),
        ["done"],
      )
      const left = yield* (yield* FileSystem.FileSystem).readDirectory(folder)
      yield* expectEqual(left.sort(), ["crashed", "dirty", "full", "starting"])
    }),
  },
]
