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
import type { ControlServices } from "@muster/node/control"
import { layerGitMerging } from "@muster/node/merging"
import { type Context, Effect, Schema } from "effect"
import { only } from "../only.ts"
import { changesTable, fileTable, isSuccess, mergeInWords, withMergeProgress } from "../output/merges.ts"
import { EXIT, exitWith, type Failure, type OutputOptions, show } from "../output/run.ts"
import { oneLine } from "../output/text.ts"
import { noWorkers } from "./ls.ts"
import { withWorkers } from "./withWorkers.ts"

const withMerging = (
  options: OutputOptions,
  command: (merging: Context.Tag.Service<Merging>) => Effect.Effect<void, Failure, ControlServices>,
): Promise<void> => withWorkers(options, () => Effect.provide(Effect.flatMap(Merging, command), layerGitMerging))

const mergeOrSync =
  (verb: "merge" | "sync") =>
  (refs: ReadonlyArray<string>, options: OutputOptions & MergeRequest): Promise<void> =>
    withMerging(options, (merging) =>
      Effect.gen(function* () {
        const merges = yield* withMergeProgress((onProgress) =>
          merging[verb](refs, { ...only(MergeRequest, options), onProgress }),
        )
        yield* show(options, MergeReport, { merges }, () =>
          merges.map((one) => mergeInWords(one, verb === "sync")).join("\n"),
        )
        if (!merges.every(isSuccess)) yield* exitWith(EXIT.failed)
      }),
    )

export const merge = mergeOrSync("merge")
export const sync = mergeOrSync("sync")

export const pr = (ref: string, options: OutputOptions & PullRequestOptions): Promise<void> =>
  withMerging(options, ({ pullRequest }) =>
    Effect.flatMap(pullRequest(ref, only(PullRequestOptions, options)), (opened) =>
      show(options, PullRequest, opened, ({ url }) => oneLine(url)),
    ),
  )

export const diffStat = (ref: string, options: OutputOptions): Promise<void> =>
  withMerging(options, (merging) =>
    Effect.flatMap(merging.files(ref), (files) =>
      show(options, Schema.Struct({ files: Schema.Array(FileStat) }), { files }, () => fileTable(files)),
    ),
  )

const WithChanges = Schema.Struct({
  workers: Schema.Array(Schema.Struct({ ...Worker.fields, changes: Schema.NullOr(WorkerChanges) })),
})

export const lsChanges = (options: OutputOptions & ListOptions): Promise<void> =>
  withMerging(options, (merging) =>
    Effect.gen(function* () {
      const listed = yield* (yield* Workers).list(only(ListOptions, options))
      const changes = yield* merging.changes(listed)
      const workers = listed.map((worker) => ({ ...worker, changes: changes.get(worker.id) ?? null }))
      yield* show(options, WithChanges, { workers }, () =>
        workers.length > 0 ? changesTable(workers) : noWorkers(options),
      )
    }),
  )
