import { HttpApi, HttpApiEndpoint, HttpApiGroup, HttpApiSchema, OpenApi } from "@effect/platform"
import { Schema } from "effect"
import { MachineList } from "../machines/machine.ts"
import { ERRORS } from "../operations.ts"
import { DevicesGroup } from "./devicesGroup.ts"
import { AgentSummary, Fleet } from "./fleet.ts"
import { IndexGroup, ProjectsGroup, SessionsGroup } from "./historyGroups.ts"
import { Count, serverSent } from "./params.ts"
import { TasksGroup } from "./tasksGroup.ts"
import { MergingGroup, TerminalGroup, WorkersGroup } from "./workersGroup.ts"

const LiveGroup = HttpApiGroup.make("live")
  .add(HttpApiEndpoint.get("fleet", "/fleet").addSuccess(Fleet))
  .add(HttpApiEndpoint.get("agents", "/agents").addSuccess(Schema.Struct({ agents: Schema.Array(AgentSummary) })))
  .add(HttpApiEndpoint.get("machines", "/machines").addSuccess(MachineList))
  .add(
    HttpApiEndpoint.get("stream", "/stream")
      .setHeaders(Schema.Struct({ "last-event-id": Schema.optional(Count) }))
      .addSuccess(serverSent("`fleet`, `transcripts`, and `log` after Last-Event-ID.")),
  )

/** Refusals that come before any handler, and are the same from each of muster's servers. */
const refusal = <Tag extends string>(tag: Tag): Schema.TaggedStruct<Tag, { message: typeof Schema.String }> =>
  Schema.TaggedStruct(tag, { message: Schema.String })

/** A status given to a union as a whole doesn't reach its members. */
const answeredWith = <Status extends keyof typeof ERRORS>(
  status: Status,
): Schema.Schema<(typeof ERRORS)[Status][number]["Type"], (typeof ERRORS)[Status][number]["Encoded"]> => {
  const errors: ReadonlyArray<Schema.Schema.AnyNoContext> = ERRORS[status]
  return Schema.Union(...errors.map((error) => error.annotations(HttpApiSchema.annotations({ status }))))
}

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
  .addError(answeredWith(400))
  .addError(refusal("Unauthorized"), { status: 401 })
  .addError(refusal("Forbidden"), { status: 403 })
  .addError(answeredWith(404))
  .addError(answeredWith(409))
  .addError(refusal("PayloadTooLarge"), { status: 413 })
  .addError(answeredWith(422))
  .addError(answeredWith(500))
  .addError(answeredWith(502))
  .annotate(OpenApi.Title, "muster")
  .annotate(OpenApi.Transform, withBearerToken) {}
