import type { Path } from "@effect/platform"
import { type FileError, InvalidInputError, type ProcessError, type WorktreeError } from "@muster/contracts"
import { Context, Effect, Layer } from "effect"
import { tipOf, upstreamOf } from "../merging/git/targets.ts"
import type { FileReader } from "../system/FileReader.ts"
import { dependencies } from "../tracing.ts"
import { branchAt, git, type GitServices, isAncestor, tryGit } from "../worktrees/git.ts"
import { requireRepository } from "../worktrees/repository.ts"

export type TargetError = FileError | InvalidInputError | ProcessError | WorktreeError

/** A directory in a repository. */
export interface Place {
  /** The repository's folder or, for a shared backlog, its remote's address. */
  readonly project: string
  /** The top of the checkout, and the way from there to the directory. */
  readonly top: string
  readonly within: string
  /** The branch that is checked out there. */
  readonly branch: string | undefined
}

/** A branch of the repository at `repo` or, for a shared backlog, of its remote. */
export interface Target {
  readonly repo: string
  readonly into: string
  readonly isShared: boolean
}

/** What the backlog asks of git. */
export class Targets extends Context.Tag("muster/Targets")<
  Targets,
  {
    readonly locate: (dir: string, isShared: boolean) => Effect.Effect<Place, TargetError>
    /** Its commit now, fetched if need be. With no such branch it fails with an `InvalidInputError`. */
    readonly tip: (target: Target) => Effect.Effect<string, TargetError>
    /** Whether `commit` is `tip` or comes before it. */
    readonly holds: (repo: string, tip: string, commit: string) => Effect.Effect<boolean, TargetError>
  }
>() {}

/** One address for each way to reach a repository, and without a password: `example.com/team/shop`. */
export const addressOf = (url: string): string => {
  const [, host = "", path = url] =
    /^[a-z][\w+.-]*:\/\/(?:[^/]*@)?([^/]*?)(?::\d+)?(\/.*)$/i.exec(url) ?? /^(?:[^/]*@)?([^/:]+):(.*)$/.exec(url) ?? []
  return `${host.toLowerCase()}/${path.replace(/^\/+/, "").replace(/\/*(\.git)?\/*$/, "")}`
}

const remoteAddress = Effect.fnUntraced(function* (dir: string) {
  const { remote } = (yield* upstreamOf(dir, "")) ?? {}
  if (remote !== undefined) return addressOf(yield* git(dir, ["config", `remote.${remote}.url`]))
  return yield* new InvalidInputError({
    message: `A shared backlog merges by pushing, and ${dir} has no remote named origin. Add one, or unset tasks.database.`,
  })
})

const locate = Effect.fnUntraced(function* (dir: string, isShared: boolean) {
  const { root } = yield* requireRepository(dir)
  const within = (yield* git(dir, ["rev-parse", "--show-prefix"])).replace(/\/$/, "")
  const top = (yield* tryGit(dir, ["rev-parse", "--show-toplevel"])).stdout.replace(/\n$/, "") || dir
  return { project: isShared ? yield* remoteAddress(dir) : root, top, within, branch: yield* branchAt(dir) }
})

const tip = Effect.fnUntraced(function* ({ repo, into, isShared }: Target) {
  const message = isShared
    ? `The remote of ${repo} has no branch "${into}". Push it first.`
    : `${repo} has no commit on a branch "${into}".`
  return (yield* tipOf(repo, { into, push: isShared }, true)) ?? (yield* new InvalidInputError({ message }))
})

type Needs = GitServices | FileReader | Path.Path

/** Finds tasks' repositories and targets through git. */
export const layerTargets: Layer.Layer<Targets, never, Needs> = Layer.effect(
  Targets,
  Effect.map(dependencies<Needs>(), (context) => ({
    locate: (dir, isShared) => Effect.provide(locate(dir, isShared), context),
    tip: (target) => Effect.provide(tip(target), context),
    holds: (repo, newer, older) => Effect.provide(isAncestor(repo, older, newer), context),
  })),
)
