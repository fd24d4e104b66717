import {
  FileStat,
  ListOptions,
  MergeReport,
  MergeRequest,
  PullRequest,
  PullRequestOptions,
  Worker,
  WorkerChanges,
} from "@muster/contracts"
import { Merging, Workers } from "@muster/core"
import { layerControl } from "@muster/node/control"
import { layerForge } from "@muster/node/forge/layer"
import { layerGitMerging } from "@muster/node/merging"
import { Effect, Layer, Schema } from "effect"
import { only } from "../only.ts"
import { changesTable, diffText, fileTable, isSuccess, mergeInWords, withMergeProgress } from "../output/merges.ts"
import { commandOn, EXIT, exitWith, type OutputOptions, show } from "../output/run.ts"
import { oneLine } from "../output/text.ts"
import { noWorkers } from "./ls.ts"

const withMerging = commandOn(Layer.provideMerge(Layer.provide(layerGitMerging, layerForge), layerControl()))
const merging = Effect.serviceFunctions(Merging)

const mergeOrSync = (
  verb: "merge" | "sync",
): ((refs: ReadonlyArray<string>, options: OutputOptions & MergeRequest) => Promise<void>) =>
  withMerging(function* (refs, options) {
    const asked = only(MergeRequest, options)
    const merges = yield* withMergeProgress((onProgress) => merging[verb](refs, { ...asked, onProgress }))
    yield* show(options, MergeReport, { merges }, () =>
      merges.map((one) => mergeInWords(one, verb === "sync")).join("\n"),
    )
    if (!merges.every(isSuccess)) yield* exitWith(EXIT.failed)
  })

export const merge = mergeOrSync("merge")
export const sync = mergeOrSync("sync")

export const pr = withMerging(function* (ref: string, options: OutputOptions & PullRequestOptions) {
  const opened = yield* merging.pullRequest(ref, only(PullRequestOptions, options))
  yield* show(options, PullRequest, opened, ({ url }) => oneLine(url))
})

export const diff = withMerging(function* (ref: string, options: OutputOptions & { readonly stat?: boolean }) {
  if (!options.stat) {
    const diff = yield* merging.diff(ref, { readable: process.stdout.isTTY && !options.json })
    return yield* show(options, Schema.Struct({ diff: Schema.String }), { diff }, () => diffText(diff))
  }
  const files = yield* merging.files(ref)
  yield* show(options, Schema.Struct({ files: Schema.Array(FileStat) }), { files }, () => fileTable(files))
})

const WithChanges = Schema.Struct({
  workers: Schema.Array(Schema.Struct({ ...Worker.fields, changes: Schema.NullOr(WorkerChanges) })),
})

export const lsChanges = withMerging(function* (options: OutputOptions & ListOptions) {
  const listed = yield* (yield* Workers).list(only(ListOptions, options))
  const changes = yield* merging.changes(listed)
  const workers = listed.map((worker) => ({ ...worker, changes: changes.get(worker.id) ?? null }))
  yield* show(options, WithChanges, { workers }, () =>
    workers.length > 0 ? changesTable(workers) : noWorkers(options),
  )
})
