import type { FileSystem, Path } from "@effect/platform"
import type { DiffOptions, Worker, WorkerChanges, WorkerId } from "@muster/contracts"
import { Array, Effect, Layer, Number } from "effect"
import type { Agents } from "../agents/Agents.ts"
import type { Forge } from "../forge/Forge.ts"
import type { Gatekeeper } from "../gate/Gatekeeper.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import type { Host } from "../system/Host.ts"
import { dependencies } from "../tracing.ts"
import { worktreeOf } from "../workers/view.ts"
import { Workers } from "../workers/Workers.ts"
import { Branches } from "./Branches.ts"
import { commit, sync } from "./branchWork.ts"
import { merge } from "./merge.ts"
import { type Landing, Merging } from "./Merging.ts"
import { pullRequest } from "./pullRequest.ts"
import { readReceipt } from "./receipts.ts"
import { type Standing, standingOf } from "./standing.ts"

/** What merging stands on. */
export type MergingDependencies =
  | Agents
  | Host
  | Path.Path
  | Branches
  | Forge
  | Gatekeeper
  | Workers
  | SessionRegistry
  | Settings
  | FileLock
  | FileReader
  | FileSystem.FileSystem
type Needs = MergingDependencies

const changes = Effect.fnUntraced(function* (workers: ReadonlyArray<Worker>) {
  const wanted = new Set(workers.map(({ id }) => id))
  const owners = (yield* (yield* SessionRegistry).list).flatMap((record) => {
    const worktree = wanted.has(record.session_id) ? worktreeOf(record) : null
    return worktree === null ? [] : [{ record, worktree }]
  })
  const compared = yield* (yield* Branches).compare(owners.map(({ worktree }) => worktree))
  const all = Array.zip(owners, compared).flatMap(([owner, found]) =>
    found === undefined ? [] : [{ ...owner, found, paths: new Set(found.files.map(({ path }) => path)) }],
  )
  return new Map(
    all.map(({ record, worktree, found: { files, ...facts } }): [WorkerId, WorkerChanges] => [
      record.session_id,
      {
        files: files.length,
        added: Number.sumAll(files.map(({ added }) => added ?? 0)),
        removed: Number.sumAll(files.map(({ removed }) => removed ?? 0)),
        ...facts,
        overlaps: all
          .filter((other) => other.record !== record && other.record.worker_state !== "closed")
          .filter((other) => other.worktree.repo === worktree.repo && files.some(({ path }) => other.paths.has(path)))
          .map((other) => other.record.name),
      },
    ]),
  )
})

const diff = Effect.fnUntraced(function* (ref: string, options?: DiffOptions) {
  const workers = yield* Workers
  const record = yield* Effect.option((yield* SessionRegistry).resolve(ref))
  if (record._tag === "None") return yield* workers.diff(ref, options)
  const receipt = yield* readReceipt(record.value.session_id)
  if (receipt?.merge === undefined || receipt.removedAt !== record.value.state_since)
    return yield* workers.diff(ref, options)
  const { commit, base = `${commit}~1` } = receipt.merge
  return yield* (yield* (yield* Branches).repo(receipt.worktree.repo)).patch(base, commit)
})

const files = Effect.fnUntraced(function* (ref: string) {
  return yield* (yield* Branches).filesOf(yield* diff(ref, { readable: true }))
})

const landed = Effect.fnUntraced(function* (ref: string) {
  const { landing }: Standing = yield* standingOf(ref)
  return landing ? ({ into: landing.into, commit: landing.commit, base: landing.base } satisfies Landing) : null
})

/** Merges through whichever repository layer it is given. */
export const layerMerging: Layer.Layer<Merging, never, Needs> = Layer.effect(
  Merging,
  Effect.map(dependencies<Needs>(), (context) => {
    const method =
      <Args extends ReadonlyArray<unknown>, A, E>(name: string, body: (...args: Args) => Effect.Effect<A, E, Needs>) =>
      (...args: Args) =>
        body(...args).pipe(Effect.provide(context), Effect.withSpan(`Merging.${name}`))
    return Merging.of({
      merge: method("merge", (refs, options) => merge(refs, options)),
      sync: method("sync", sync),
      commit: method("commit", commit),
      landed: method("landed", landed),
      changes: method("changes", changes),
      diff: method("diff", diff),
      files: method("files", files),
      pullRequest: method("pullRequest", pullRequest),
    })
  }),
)
