import type { FileSystem, Path } from "@effect/platform"
import { FileError, type Notice, ProcessError, WorktreeError } from "@muster/contracts"
import { Array, Effect, Layer, Predicate } from "effect"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import { dependencies } from "../tracing.ts"
import type { SessionRegistry } from "../registry/SessionRegistry.ts"
import { createWorktree, restoreWorktree } from "./create.ts"
import { diffWorktree } from "./diff.ts"
import type { GitServices } from "./git.ts"
import { likelyDirectories } from "./inventory.ts"
import { commitFolders, currentBranch, listDisconnected, reconnectWorktree, requireContained } from "./links.ts"
import { listWorktrees } from "./list.ts"
import { pruneWorktrees, releaseWorktree } from "./remove.ts"
import { findRepository, requireRepository } from "./repository.ts"
import { Worktrees } from "./Worktrees.ts"

type Needs = GitServices | FileSystem.FileSystem | Path.Path | FileReader | FileLock | Settings | SessionRegistry

const repositoriesFor = Effect.fnUntraced(function* (dir: string | undefined) {
  if (dir !== undefined) return [yield* requireRepository(dir)]
  const found = yield* Effect.forEach(yield* likelyDirectories, findRepository)
  return Array.dedupeWith(found.filter(Predicate.isNotUndefined), (a, b) => a.gitDir === b.gitDir)
})

/** Meets an operation's needs, and makes its failure a `WorktreeError`. */
export const makeStep = <Needs>(): Effect.Effect<
  <A, R>(effect: Effect.Effect<A, Notice, R>) => Effect.Effect<A, WorktreeError, Exclude<R, Needs>>,
  never,
  Needs
> =>
  Effect.map(
    dependencies<Needs>(),
    (context) => (effect) =>
      Effect.provide(
        Effect.mapError(effect, (error) => {
          if (error instanceof WorktreeError) return error
          // A lock that is held, a full disk or a git that doesn't answer says nothing against the repository.
          const isPassing = error instanceof FileError || error instanceof ProcessError
          return new WorktreeError({ message: error.message, advice: error.advice, ...(isPassing && { isPassing }) })
        }),
        context,
      ),
  )

/** Turns an operation into a method of the service: traced, with its needs met, and failing only with `WorktreeError`. */
export const makeMethod = <R>(): Effect.Effect<
  <A>(name: string, operation: Effect.Effect<A, Notice, R>) => Effect.Effect<A, WorktreeError>,
  never,
  R
> => Effect.map(makeStep<R>(), (step) => (name, operation) => Effect.withSpan(step(operation), `Worktrees.${name}`))

/** Runs the `git` on the host's PATH. Beside the worktrees, it writes only inside the repository's `.git` folder. */
export const layerWorktrees: Layer.Layer<Worktrees, never, Needs> = Layer.effect(
  Worktrees,
  Effect.map(makeMethod<Needs>(), (method) =>
    Worktrees.of({
      isRepository: (dir) => method("isRepository", Effect.map(findRepository(dir), Predicate.isNotUndefined)),
      create: (request) => method("create", createWorktree(request)),
      restore: (...args) => method("restore", restoreWorktree(...args)),
      release: (worktree, options) => method("release", releaseWorktree(worktree, options)),
      diff: (target, options) => method("diff", diffWorktree(target, options)),
      disconnected: method(
        "disconnected",
        repositoriesFor(undefined).pipe(Effect.flatMap(Effect.forEach(listDisconnected)), Effect.map(Array.flatten)),
      ),
      reconnect: (worktree) => method("reconnect", reconnectWorktree(worktree)),
      currentBranch: ({ path }) => method("currentBranch", currentBranch(path)),
      contained: (path) => method("contained", requireContained(path)),
      commitFolders: (dir) => method("commitFolders", commitFolders(dir)),
      list: (dir) =>
        method(
          "list",
          repositoriesFor(dir).pipe(Effect.flatMap(Effect.forEach(listWorktrees)), Effect.map(Array.flatten)),
        ),
      prune: (dir, options = {}) =>
        method(
          "prune",
          repositoriesFor(dir).pipe(
            Effect.flatMap(Effect.forEach((repository) => pruneWorktrees(repository, options))),
            Effect.map((all) => ({
              removed: all.flatMap(({ removed }) => removed),
              kept: all.flatMap(({ kept }) => kept),
            })),
          ),
        ),
    }),
  ),
)
