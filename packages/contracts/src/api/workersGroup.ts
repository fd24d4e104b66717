import { HttpApiEndpoint, HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import { MergingOperations, WorkerOperations } from "../operations.ts"
import { LogEvent } from "../workers/events.ts"
import { MergeReport, MergeRequest, SyncRequest, WorkerChanges } from "../workers/merging.ts"
import { ReplacedFile, SpawnRequest } from "../workers/requests.ts"
import { MergeRun } from "../workers/review.ts"
import { TerminalInput } from "../workers/terminal.ts"
import { UsageLimits, Worker } from "../workers/worker.ts"
import { getOne, Listing, postOne, serverSent } from "./params.ts"

const { get, post } = HttpApiEndpoint
const { Array, optional, String, Struct } = Schema
const { answer, approve, close, deny, send, spawn } = WorkerOperations

const OneWorker = Struct({ worker: Worker })
const Workers = Struct({ workers: Array(Worker) })

/** The `requestId` of the dialog that was shown. If another is open by now, nothing is typed. */
const request = String

/** `:id` is a worker's id, name, unique id prefix or terminal id. `key` is the same as the header `Idempotency-Key`. */
export const WorkersGroup = HttpApiGroup.make("workers")
  .add(get("list", "/workers").setUrlParams(Listing).addSuccess(Workers))
  .add(
    post("spawn", "/workers")
      .setPayload(Struct({ ...SpawnRequest.fields, ...spawn.options.fields }))
      .addSuccess(spawn.success),
  )
  .add(
    post("adopt", "/workers/adopt")
      .setPayload(Struct({ terminalId: String, name: optional(String) }))
      .addSuccess(OneWorker),
  )
  .add(getOne("get", "/workers/:id").addSuccess(Struct({ worker: Worker })))
  .add(getOne("events", "/workers/:id/events").addSuccess(Struct({ events: Array(LogEvent) })))
  .add(getOne("screen", "/workers/:id/screen").addSuccess(Struct({ screen: String })))
  .add(getOne("diff", "/workers/:id/diff").addSuccess(Struct({ diff: String })))
  .add(getOne("readableDiff", "/workers/:id/diff/readable").addSuccess(Struct({ diff: String })))
  .add(
    getOne("replaced", "/workers/:id/replaced")
      .addSuccess(Struct({ files: Array(ReplacedFile) }))
      .setUrlParams(Struct({ request })),
  )
  .add(
    postOne("send", "/workers/:id/send")
      .setPayload(Struct({ text: String, ...send.options.fields }))
      .addSuccess(send.success),
  )
  .add(
    postOne("approve", "/workers/:id/approve")
      .setPayload(Struct({ ...approve.options.fields, request }))
      .addSuccess(OneWorker),
  )
  .add(
    postOne("deny", "/workers/:id/deny")
      .setPayload(Struct({ ...deny.options.fields, request }))
      .addSuccess(OneWorker),
  )
  .add(
    postOne("answer", "/workers/:id/answer")
      .setPayload(Struct({ text: String, ...answer.options.fields, request }))
      .addSuccess(OneWorker),
  )
  .add(
    getOne("queued", "/workers/:id/queued")
      .setUrlParams(Struct({ messageId: String }))
      .addSuccess(Struct({ text: String })),
  )
  .add(
    postOne("withdraw", "/workers/:id/withdraw")
      .setPayload(Struct({ messageId: String }))
      .addSuccess(OneWorker),
  )
  .add(postOne("close", "/workers/:id/close").setPayload(close.options).addSuccess(close.success))
  .add(postOne("interrupt", "/workers/:id/interrupt").addSuccess(OneWorker))
  .add(postOne("resume", "/workers/:id/resume").addSuccess(OneWorker))
  .add(postOne("resumeHolding", "/workers/:id/resume-holding").addSuccess(OneWorker))
  .add(postOne("retry", "/workers/:id/retry").addSuccess(Workers))
  .add(get("limits", "/limits").addSuccess(UsageLimits))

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

/** Under `/viewers`, `:id` is the `viewer` of a stream that is still open. */
export const TerminalGroup = HttpApiGroup.make("terminal")
  .add(
    getOne("watch", "/workers/:id/terminal").addSuccess(serverSent("each a `TerminalFrame`. They end with the pane.")),
  )
  .add(postOne("take", "/viewers/:id/take"))
  .add(postOne("release", "/viewers/:id/release"))
  .add(postOne("type", "/viewers/:id/type").setPayload(Schema.Struct({ input: Schema.Array(TerminalInput) })))
