import { HttpApiEndpoint, HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import { MergingOperations } from "../operations.ts"
import { MergeReport, MergeRequest, SyncRequest, WorkerChanges } from "../workers/merging.ts"
import { MergeRun } from "../workers/review.ts"
import { getOne, postOne } from "./params.ts"

const { get } = HttpApiEndpoint
const { Struct } = Schema
const { files, pullRequest } = MergingOperations

/** A conflict, a failed check and a blocked merge are results, and answered with 200. */
export const MergingGroup = HttpApiGroup.make("merging")
  .add(
    get("changes", "/changes").addSuccess(
      Struct({ changes: Schema.Record({ key: Schema.String, value: WorkerChanges }) }),
    ),
  )
  .add(getOne("files", "/workers/:id/files").addSuccess(Struct({ files: files.success })))
  .add(getOne("latest", "/workers/:id/merging").addSuccess(Struct({ run: Schema.NullOr(MergeRun) })))
  .add(postOne("merge", "/workers/:id/merge").setPayload(MergeRequest).addSuccess(MergeReport))
  .add(postOne("sync", "/workers/:id/sync").setPayload(SyncRequest).addSuccess(MergeReport))
  .add(postOne("pullRequest", "/workers/:id/pr").setPayload(pullRequest.options).addSuccess(pullRequest.success))
