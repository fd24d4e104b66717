import { HttpApi, HttpApiEndpoint, HttpApiGroup, HttpApiSchema, OpenApi } from "@effect/platform"
import { Schema } from "effect"
import { InvalidInputError } from "../common.ts"
import {
  AgentSessionScanError,
  ProjectCatalogError,
  SessionIndexError,
  SessionNotFoundError,
} from "../history/errors.ts"
import { MachineError, MachineList } from "../machines/machine.ts"
import { FileError, ProcessError, TerminalError } from "../system/errors.ts"
import { SettingsError } from "../system/settings.ts"
import {
  DeliveryError,
  LaunchError,
  NameTakenError,
  TooManyWorkersError,
  WorkerNotFoundError,
  WorkerStateError,
  WorkerWaitingError,
} from "../workers/errors.ts"
import { CursorPrunedError, EventLogError } from "../workers/events.ts"
import { WorktreeError } from "../workers/worktrees.ts"
import { DevicesGroup } from "./devicesGroup.ts"
import { AgentSummary, Fleet } from "./fleet.ts"
import { IndexGroup, ProjectsGroup, SessionsGroup } from "./historyGroups.ts"
import { MergingGroup } from "./mergingGroup.ts"
import { Count } from "./params.ts"
import { TasksGroup } from "./tasksGroup.ts"
import { TerminalGroup } from "./terminalGroup.ts"
import { WorkersGroup } from "./workersGroup.ts"

const LiveGroup = HttpApiGroup.make("live")
  .add(HttpApiEndpoint.get("fleet", "/fleet").addSuccess(Fleet))
  .add(HttpApiEndpoint.get("agents", "/agents").addSuccess(Schema.Struct({ agents: Schema.Array(AgentSummary) })))
  .add(HttpApiEndpoint.get("machines", "/machines").addSuccess(MachineList))
  .add(
    HttpApiEndpoint.get("stream", "/stream")
      .setHeaders(Schema.Struct({ "last-event-id": Schema.optional(Count) }))
      .addSuccess(HttpApiSchema.Text({ contentType: "text/event-stream" }))
      .annotate(OpenApi.Description, "Server-sent events: `fleet`, `transcripts`, and `log` after Last-Event-ID."),
  )

/** Refusals that come before any handler, and are the same from each of muster's servers. */
const refusal = <Tag extends string>(tag: Tag): Schema.TaggedStruct<Tag, { message: typeof Schema.String }> =>
  Schema.TaggedStruct(tag, { message: Schema.String })

/** A status given to a union as a whole doesn't reach its members. */
const answeredWith = <Errors extends Array<Schema.Schema.AnyNoContext>>(
  status: number,
  ...errors: Errors
): Schema.Schema<Errors[number]["Type"], Errors[number]["Encoded"]> =>
  Schema.Union(...errors.map((error) => error.annotations(HttpApiSchema.annotations({ status }))))

const withBearerToken = (spec: Record<string, unknown>): Record<string, unknown> => {
  const { components } = spec
  const securitySchemes = { token: { type: "http", scheme: "bearer" } }
  return { ...spec, security: [{ token: [] }], components: Object.assign({}, components, { securitySchemes }) }
}

/** What `muster serve` answers. The server, the page's client and the OpenAPI document are all derived from this. */
export class MusterApi extends HttpApi.make("muster")
  .add(WorkersGroup)
  .add(MergingGroup)
  .add(TasksGroup)
  .add(SessionsGroup)
  .add(ProjectsGroup)
  .add(IndexGroup)
  .add(LiveGroup)
  .add(TerminalGroup)
  .add(DevicesGroup)
  .prefix("/api")
  .addError(InvalidInputError, { status: 400 })
  .addError(refusal("Unauthorized"), { status: 401 })
  .addError(refusal("Forbidden"), { status: 403 })
  .addError(answeredWith(404, WorkerNotFoundError, SessionNotFoundError))
  .addError(answeredWith(409, NameTakenError, TooManyWorkersError, WorkerStateError, WorkerWaitingError))
  .addError(refusal("PayloadTooLarge"), { status: 413 })
  .addError(answeredWith(422, DeliveryError, LaunchError, WorktreeError))
  .addError(answeredWith(500, EventLogError, FileError, ProcessError, SettingsError, TerminalError))
  .addError(answeredWith(500, AgentSessionScanError, CursorPrunedError, ProjectCatalogError, SessionIndexError))
  .addError(MachineError, { status: 502 })
  .annotate(OpenApi.Title, "muster")
  .annotate(OpenApi.Transform, withBearerToken) {}
