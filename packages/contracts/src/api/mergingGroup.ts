import { HttpApiEndpoint, HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import { FileStat, MergeReport, MergeRequest, PullRequest, SyncRequest, WorkerChanges } from "../workers/merging.ts"
import { MergeRun } from "../workers/review.ts"
import { ById } from "./params.ts"

const { get, post } = HttpApiEndpoint
const { Struct } = Schema

/** A conflict, a failed check and a blocked merge are results, and answered with 200. */
export const MergingGroup = HttpApiGroup.make("merging")
  .add(
    get("changes", "/changes").addSuccess(
      Struct({ changes: Schema.Record({ key: Schema.String, value: WorkerChanges }) }),
    ),
  )
  .add(
    get("files", "/workers/:id/files")
      .setPath(ById)
      .addSuccess(Struct({ files: Schema.Array(FileStat) })),
  )
  .add(
    get("latest", "/workers/:id/merging")
      .setPath(ById)
      .addSuccess(Struct({ run: Schema.NullOr(MergeRun) })),
  )
  .add(post("merge", "/workers/:id/merge").setPath(ById).setPayload(MergeRequest).addSuccess(MergeReport))
  .add(post("sync", "/workers/:id/sync").setPath(ById).setPayload(SyncRequest).addSuccess(MergeReport))
  .add(
    post("pullRequest", "/workers/:id/pr")
      .setPath(ById)
      .setPayload(Struct({ ...SyncRequest.omit("fix").fields, draft: Schema.optional(Schema.Boolean) }))
      .addSuccess(PullRequest),
  )
