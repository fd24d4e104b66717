import type { FileSystem, Path } from "@effect/platform"
import { WorktreeError } from "@muster/contracts"
import { Effect, Layer, type Scope } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { checksum } from "../../system/bytes.ts"
import type { FileLock } from "../../system/FileLock.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { makePrivateFolder } from "../../system/privateFiles.ts"
import type { ProcessTracker } from "../../system/ProcessTracker.ts"
import { branchAt, entriesOf, git, type GitServices, isAncestor } from "../../worktrees/git.ts"
import { makeStep } from "../../worktrees/layer.ts"
import { requireRepositoryOf } from "../../worktrees/links.ts"
import { mergeLockOf } from "../../worktrees/repository.ts"
import type { BasedWorktree } from "../../worktrees/Worktrees.ts"
import { type Blueprint, type Branch, Branches, type Candidate } from "../Branches.ts"
import { runCheck } from "./check.ts"
import { compare, parseNumstat } from "./compare.ts"
import { acquireLock, atWorkIn } from "./leftovers.ts"
import { openPullRequest } from "./pullRequest.ts"
import { buildIn, openScratch, sweepScratches } from "./scratch.ts"
import { advance, catchUp, holderOf, tipOf } from "./targets.ts"
import { commitAll, markersIn, readWork, removeBranch, takeIn } from "./worktree.ts"

type Needs = GitServices | FileSystem.FileSystem | Path.Path | FileReader | FileLock | ProcessTracker | Settings

/** `git merge-tree --write-tree` came with it. */
const OLDEST_GIT = [2, 38] as const

const checkVersion = Effect.gen(function* () {
  const said = yield* git("/", ["version"])
  const [major = 0, minor = 0] = said.match(/\d+/g)?.map(Number) ?? []
  if ((major - OLDEST_GIT[0] || minor - OLDEST_GIT[1]) < 0)
    yield* new WorktreeError({ message: `This needs git ${OLDEST_GIT.join(".")} or later, and the PATH has ${said}.` })
})

const make = Effect.gen(function* () {
  const step = yield* makeStep<Needs>()
  const locks = `${(yield* Settings).home}/merges`

  const open = Effect.fnUntraced(function* (worktree: BasedWorktree) {
    const [, repository] = yield* Effect.all([checkVersion, requireRepositoryOf(worktree)], { concurrency: 2 })
    const { root } = repository
    const { path, base } = worktree
    const shared = mergeLockOf(repository)
    const own = `${locks}/${checksum(new TextEncoder().encode(path)).toString(16)}.lock`
    const lock = (what: string, onWait: Effect.Effect<void>): Effect.Effect<void, WorktreeError, Scope.Scope> =>
      what === "worktree"
        ? step(Effect.zipRight(makePrivateFolder(locks), acquireLock(own, path, onWait)))
        : step(Effect.zipRight(acquireLock(shared, shared, onWait), atWorkIn(shared, sweepScratches(repository))))

    const build = Effect.fnUntraced(function* (plan: Blueprint) {
      const scratch = yield* openScratch(repository, plan.onto)
      const conflicts = yield* buildIn(repository, scratch, plan)
      if (conflicts.length > 0) return { conflicts }
      const commit = yield* git(scratch.path, ["rev-parse", "HEAD"])
      const candidate: Candidate = {
        commit,
        check: (command, report) => step(runCheck(repository, scratch, command, report)),
        advance: (target) => step(atWorkIn(shared, advance(root, target, plan.onto, commit))),
      }
      return candidate
    })

    const branch: Branch = {
      defaultTarget: step(branchAt(root)),
      lock,
      read: step(readWork(repository, worktree)),
      tipOf: (target, options) => step(tipOf(root, target, options?.fetch ?? false)),
      contains: (newer, older) => step(isAncestor(root, older, newer)),
      holderOf: (tip, onto) => step(holderOf(root, tip, onto)),
      markersIn: (tip, onto) => step(markersIn(root, path, tip, onto)),
      commit: (message) => step(atWorkIn(path, commitAll(repository, path, message))),
      takeIn: (commit, options) => step(atWorkIn(path, takeIn(repository, path, commit, options))),
      build: (plan) => step(atWorkIn(shared, build(plan))),
      catchUp: (into, commit) => step(atWorkIn(shared, catchUp(root, into, commit))),
      remove: (name, tip) => step(atWorkIn(path, removeBranch(root, base, name, tip))),
      pullRequest: (request) => step(openPullRequest(root, request)),
    }
    return branch
  })

  return Branches.of({
    open: (worktree) => step(open(worktree)),
    compare: (worktrees) =>
      worktrees.length === 0
        ? Effect.succeed([])
        : step(Effect.zipRight(checkVersion, compare(worktrees), { concurrent: true })),
    filesOf: (stdin) =>
      stdin === ""
        ? Effect.succeed([])
        : step(
            Effect.map(git("/", ["apply", "--numstat", "-z", "--whitespace=nowarn"], { stdin }), (output) =>
              entriesOf(output).map(parseNumstat),
            ),
          ),
  })
})

/** Runs the `git` and `gh` on the host's PATH. */
export const layerBranches: Layer.Layer<Branches, never, Needs> = Layer.effect(Branches, make)
