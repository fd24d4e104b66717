import { FileSystem, Path } from "@effect/platform"
import { type FileError, WorktreeError, type WorktreeStatus } from "@muster/contracts"
import { Effect, Layer, Predicate } from "effect"
import { someOf } from "../someOf.ts"
import { FileReader } from "../system/FileReader.ts"
import type { Host } from "../system/Host.ts"
import { isWithin } from "../system/paths.ts"
import type { SessionRegistry } from "../registry/SessionRegistry.ts"
import {
  freeWorktreePath,
  guestsOf,
  knownWorkers,
  likelyDirectories,
  statusOf,
  listOrphans,
} from "../worktrees/inventory.ts"
import { makeMethod } from "../worktrees/layer.ts"
import { firstFree, slugOf, WORKTREES_FOLDER } from "../worktrees/naming.ts"
import { notARepository } from "../worktrees/repository.ts"
import {
  type BasedWorktree,
  type CreateWorktree,
  type DiffTarget,
  type PruneOptions,
  type ReleaseOptions,
  Worktrees,
} from "../worktrees/Worktrees.ts"

type Needs = FileSystem.FileSystem | Path.Path | FileReader | SessionRegistry | Host

/** Texts by path within a checkout. */
type Tree = ReadonlyMap<string, string>

const BASE = "0".repeat(39) + "1"

const readTree = (root: string, folder: string = ""): Effect.Effect<Tree, FileError, FileReader> =>
  Effect.gen(function* () {
    const reader = yield* FileReader
    const files = new Map<string, string>()
    for (const { name, kind } of yield* reader.list(`${root}/${folder}`)) {
      if (name === ".git" || name === WORKTREES_FOLDER) continue
      const file = `${folder}${name}`
      if (kind === "file") files.set(file, (yield* reader.readText(`${root}/${file}`)) ?? "")
      if (kind === "directory") for (const entry of yield* readTree(root, `${file}/`)) files.set(...entry)
    }
    return files
  })

const changedBetween = (before: Tree, after: Tree): ReadonlyArray<string> =>
  [...new Set([...before.keys(), ...after.keys()])].filter((file) => before.get(file) !== after.get(file)).sort()

/** One hunk that replaces the whole file. */
const patchOf = (file: string, before: string | undefined, after: string | undefined): string => {
  const [removed = [], added = []] = [before, after].map((text) => text?.match(/[^\n]*\n|[^\n]+/g) ?? [])
  const range = ({ length }: ReadonlyArray<string>): string => `${Math.min(length, 1)},${length}`
  return [
    `diff --git a/${file} b/${file}`,
    `--- ${before === undefined ? "/dev/null" : `a/${file}`}`,
    `+++ ${after === undefined ? "/dev/null" : `b/${file}`}`,
    `@@ -${range(removed)} +${range(added)} @@`,
    ...removed.map((line) => `-${line.replace(/\n$/, "")}`),
    ...added.map((line) => `+${line.replace(/\n$/, "")}`),
    "",
  ].join("\n")
}

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join, relative } = yield* Path.Path
  const method = yield* makeMethod<Needs>()
  const alone = (yield* Effect.makeSemaphore(1)).withPermits(1)
  /** Each branch's files, by repository and name. */
  const branches = new Map<string, Map<string, Tree>>()
  const checkouts = new Map<string, BasedWorktree & { readonly workerId: string | null }>()

  const repositoryOf = Effect.fnUntraced(function* (dir: string) {
    for (let at = dir; at !== "/"; at = dirname(at))
      if (checkouts.has(at) || (yield* fs.exists(`${at}/.git`))) return { top: at, repo: checkouts.get(at)?.repo ?? at }
    return undefined
  })
  const requireRepository = (dir: string): Effect.Effect<{ top: string; repo: string }, { message: string }> =>
    Effect.filterOrFail(repositoryOf(dir), Predicate.isNotUndefined, () => notARepository(dir))

  const committed = ({ repo, branch }: BasedWorktree): Tree | undefined => branches.get(repo)?.get(branch)

  const workIn = Effect.fnUntraced(function* (worktree: BasedWorktree) {
    if (!(yield* fs.exists(worktree.path))) return []
    const changed = changedBetween(committed(worktree) ?? new Map(), yield* readTree(worktree.path))
    return changed.length === 0 ? [] : [`uncommitted changes (${someOf(changed)})`]
  })

  const restore = Effect.fnUntraced(function* (worktree: BasedWorktree, workerId?: string) {
    if (yield* fs.exists(worktree.path)) return
    const files = committed(worktree)
    if (files === undefined)
      return yield* new WorktreeError({ message: `${worktree.path} and its branch are both gone.` })
    yield* fs.makeDirectory(worktree.path, { recursive: true })
    for (const [file, text] of files) {
      yield* fs.makeDirectory(dirname(join(worktree.path, file)), { recursive: true })
      yield* fs.writeFileString(join(worktree.path, file), text)
    }
    checkouts.set(worktree.path, { ...worktree, workerId: workerId ?? null })
  })

  const create = Effect.fnUntraced(function* (request: CreateWorktree) {
    const { top, repo } = yield* requireRepository(request.dir)
    const own = branches.get(repo) ?? new Map<string, Tree>()
    const files = request.base === undefined || request.base === "main" ? yield* readTree(top) : own.get(request.base)
    if (files === undefined)
      return yield* new WorktreeError({ message: `The base "${request.base}" is no branch of ${repo}.` })
    const branch = firstFree(request.branch ?? slugOf(request.name), ["main", ...own.keys()])
    const path =
      request.path ?? (yield* freeWorktreePath(join(repo, WORKTREES_FOLDER), request.name, [...checkouts.keys()]))
    const worktree = { path, branch, repo, base: BASE }
    if (request.onPlanned !== undefined) yield* request.onPlanned(worktree)
    branches.set(repo, own.set(branch, files))
    yield* restore(worktree, request.workerId)
    const cwd = join(path, relative(top, request.dir))
    yield* fs.makeDirectory(cwd, { recursive: true })
    return { worktree, cwd, warnings: [] }
  })

  const remove = (path: string): Effect.Effect<unknown, { message: string }> =>
    Effect.map(fs.remove(path, { recursive: true, force: true }), () => checkouts.delete(path))

  const release = Effect.fnUntraced(function* (worktree: BasedWorktree, options: ReleaseOptions = {}) {
    const { path, branch, repo } = worktree
    const keptBecause = options.discard ? [] : [...(yield* workIn(worktree)), ...(yield* guestsOf(path))]
    const removed = keptBecause.length === 0
    const wasGone = removed && !checkouts.has(path)
    if (removed) yield* remove(path)
    if (removed && options.dropEmptyBranch) branches.get(repo)?.delete(branch)
    return { path, branch, repo, removed, ...(wasGone && { wasGone }), keptBecause, commitsAhead: 0 }
  })

  const diff = Effect.fnUntraced(function* ({ path, repo }: DiffTarget) {
    const worktree = [...checkouts.values()].find((checkout) => isWithin(path, checkout.path))
    if (worktree === undefined) return yield* Effect.as(requireRepository(repo ?? path), "")
    const [before, after] = [committed(worktree) ?? new Map<string, string>(), yield* readTree(worktree.path)]
    return changedBetween(before, after)
      .map((file) => patchOf(file, before.get(file), after.get(file)))
      .join("")
  })

  const list = Effect.fnUntraced(function* (dir: string | undefined) {
    const found =
      dir === undefined
        ? yield* Effect.forEach(yield* likelyDirectories, repositoryOf)
        : [yield* requireRepository(dir)]
    const records = yield* knownWorkers
    const statuses: Array<WorktreeStatus> = []
    for (const repo of new Set(found.flatMap((repository) => repository?.repo ?? []))) {
      for (const { base, ...checkout } of checkouts.values()) {
        if (checkout.repo !== repo) continue
        const facts = { commit: base, registered: true, commitsAhead: 0, isOurs: true }
        statuses.push(statusOf({ ...checkout, ...facts, work: yield* workIn({ ...checkout, base }) }, records))
      }
      for (const orphan of yield* listOrphans(repo, join(repo, WORKTREES_FOLDER), [...checkouts.keys()]))
        statuses.push(statusOf(orphan, records))
    }
    return statuses
  })

  const prune = Effect.fnUntraced(function* (dir: string | undefined, { orphansOnly = false }: PruneOptions = {}) {
    const statuses = yield* list(dir)
    const removed = statuses.filter(
      ({ keptBecause, registered }) => keptBecause.length === 0 && !(orphansOnly && registered),
    )
    for (const { path } of removed) yield* remove(path)
    return { removed, kept: statuses.filter((status) => !removed.includes(status)) }
  })

  return Worktrees.of({
    isRepository: (dir) => method("isRepository", Effect.map(repositoryOf(dir), Predicate.isNotUndefined)),
    create: (request) => method("create", alone(create(request))),
    restore: (worktree, workerId) => method("restore", alone(restore(worktree, workerId))),
    release: (worktree, options) => method("release", alone(release(worktree, options))),
    diff: (target) => method("diff", diff(target)),
    list: (dir) => method("list", list(dir)),
    prune: (dir, options) => method("prune", alone(prune(dir, options))),
  })
})

/**
 * Worktrees as copies on the in-memory files. A folder that holds a `.git` is a repository on the branch `main`, with
 * all its files committed. Nothing more can be committed, so any change in a worktree is uncommitted work.
 */
export const layerWorktreesMemory: Layer.Layer<Worktrees, never, Needs> = Layer.effect(Worktrees, make)
