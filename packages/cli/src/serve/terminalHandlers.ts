import { HttpApiBuilder, HttpServerResponse } from "@effect/platform"
import { MusterApi } from "@muster/contracts"
import { LiveTerminals } from "@muster/core"
import { Effect, Stream } from "effect"
import { toJson } from "../output/safe.ts"

export const terminalHandlers = HttpApiBuilder.group(MusterApi, "terminal", (handlers) =>
  Effect.map(LiveTerminals, (terminals) =>
    handlers
      .handle("watch", ({ path }) =>
        Effect.map(terminals.watch(path.id), (frames) => {
          // A reader whose stream ends asks again, and is then told what is wrong.
          const events = Stream.map(
            Stream.orElse(frames, () => Stream.empty),
            (frame) => `data: ${toJson(frame)}\n\n`,
          )
          return HttpServerResponse.stream(Stream.encodeText(events), { contentType: "text/event-stream" })
        }),
      )
      .handle("take", ({ path }) => terminals.take(path.id))
      .handle("release", ({ path }) => terminals.release(path.id))
      .handle("type", ({ path, payload }) => Effect.uninterruptible(terminals.type(path.id, payload.input))),
  ),
)
