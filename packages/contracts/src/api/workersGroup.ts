import { HttpApiEndpoint, HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import { IdempotencyKey } from "../common.ts"
import { LogEvent } from "../workers/events.ts"
import { CloseResult, ReplacedFile, SendResult, SpawnRequest, SpawnResult } from "../workers/requests.ts"
import { AnswerAs, UsageLimits, Worker } from "../workers/worker.ts"
import { ById } from "./params.ts"

const { get, post } = HttpApiEndpoint
const { Boolean, optional, String, Struct } = Schema

/** The same as the header `Idempotency-Key`, for a typed client. */
const key = optional(IdempotencyKey)

const OneWorker = Struct({ worker: Worker })

/** The `requestId` of the dialog that was shown. If another is open by now, nothing is typed. */
const Answer = Struct({ request: String })

/** `:id` is a worker's id, name, unique id prefix or terminal id. */
export const WorkersGroup = HttpApiGroup.make("workers")
  .add(
    get("list", "/workers")
      .setUrlParams(Struct({ all: optional(Schema.BooleanFromString), project: optional(String) }))
      .addSuccess(Struct({ workers: Schema.Array(Worker) })),
  )
  .add(
    post("spawn", "/workers")
      .setPayload(Struct({ ...SpawnRequest.fields, key }))
      .addSuccess(SpawnResult),
  )
  .add(
    post("adopt", "/workers/adopt")
      .setPayload(Struct({ terminalId: String, name: optional(String) }))
      .addSuccess(OneWorker),
  )
  .add(get("get", "/workers/:id").setPath(ById).addSuccess(OneWorker))
  .add(
    get("events", "/workers/:id/events")
      .setPath(ById)
      .addSuccess(Struct({ events: Schema.Array(LogEvent) })),
  )
  .add(
    get("screen", "/workers/:id/screen")
      .setPath(ById)
      .addSuccess(Struct({ screen: String })),
  )
  .add(
    get("diff", "/workers/:id/diff")
      .setPath(ById)
      .addSuccess(Struct({ diff: String })),
  )
  .add(
    post("send", "/workers/:id/send")
      .setPath(ById)
      .setPayload(
        Struct({
          text: String,
          now: optional(Boolean),
          queue: optional(Boolean),
          budget: optional(Schema.Number),
          key,
        }),
      )
      .addSuccess(SendResult),
  )
  .add(
    get("replaced", "/workers/:id/replaced")
      .setPath(ById)
      .setUrlParams(Answer)
      .addSuccess(Struct({ files: Schema.Array(ReplacedFile) })),
  )
  .add(post("approve", "/workers/:id/approve").setPath(ById).setPayload(Answer).addSuccess(OneWorker))
  .add(
    post("deny", "/workers/:id/deny")
      .setPath(ById)
      .setPayload(Struct({ ...Answer.fields, reason: optional(String) }))
      .addSuccess(OneWorker),
  )
  .add(
    post("answer", "/workers/:id/answer")
      .setPath(ById)
      .setPayload(Struct({ ...Answer.fields, text: String, as: optional(AnswerAs) }))
      .addSuccess(OneWorker),
  )
  .add(post("interrupt", "/workers/:id/interrupt").setPath(ById).addSuccess(OneWorker))
  .add(post("resume", "/workers/:id/resume").setPath(ById).addSuccess(OneWorker))
  .add(
    post("retry", "/workers/:id/retry")
      .setPath(ById)
      .addSuccess(Struct({ workers: Schema.Array(Worker) })),
  )
  .add(
    post("withdraw", "/workers/:id/withdraw")
      .setPath(ById)
      .setPayload(Struct({ messageId: String }))
      .addSuccess(OneWorker),
  )
  .add(get("limits", "/limits").addSuccess(UsageLimits))
  .add(post("resumeHolding", "/workers/:id/resume-holding").setPath(ById).addSuccess(OneWorker))
  .add(
    post("close", "/workers/:id/close")
      .setPath(ById)
      .setPayload(Struct({ force: optional(Boolean), discard: optional(Boolean) }))
      .addSuccess(CloseResult),
  )
