import { HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import { TerminalInput } from "../workers/terminal.ts"
import { getOne, postOne, serverSent } from "./params.ts"

/** Under `/viewers`, `:id` is the `viewer` of a stream that is still open. */
export const TerminalGroup = HttpApiGroup.make("terminal")
  .add(
    getOne("watch", "/workers/:id/terminal").addSuccess(serverSent("each a `TerminalFrame`. They end with the pane.")),
  )
  .add(postOne("take", "/viewers/:id/take"))
  .add(postOne("release", "/viewers/:id/release"))
  .add(postOne("type", "/viewers/:id/type").setPayload(Schema.Struct({ input: Schema.Array(TerminalInput) })))
