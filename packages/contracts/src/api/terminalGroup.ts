import { HttpApiEndpoint, HttpApiGroup, HttpApiSchema, OpenApi } from "@effect/platform"
import { Schema } from "effect"
import { TerminalInput } from "../workers/terminal.ts"
import { ById } from "./params.ts"

const { get, post } = HttpApiEndpoint

/** Under `/viewers`, `:id` is the `viewer` of a stream that is still open. */
export const TerminalGroup = HttpApiGroup.make("terminal")
  .add(
    get("watch", "/workers/:id/terminal")
      .setPath(ById)
      .addSuccess(HttpApiSchema.Text({ contentType: "text/event-stream" }))
      .annotate(OpenApi.Description, "Server-sent events, each a `TerminalFrame`. They end with the pane."),
  )
  .add(post("take", "/viewers/:id/take").setPath(ById))
  .add(post("release", "/viewers/:id/release").setPath(ById))
  .add(
    post("type", "/viewers/:id/type")
      .setPath(ById)
      .setPayload(Schema.Struct({ input: Schema.Array(TerminalInput) })),
  )
