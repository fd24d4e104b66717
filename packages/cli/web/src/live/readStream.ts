import { StreamEvent } from "@muster/contracts"
import { Schema } from "effect"
import { EventSourceParserStream } from "eventsource-parser/stream"
import { authorization } from "../api/token.ts"
import type { Status } from "./state.ts"

const decode = Schema.decodeSync(Schema.parseJson(StreamEvent))

/** Reads one connection to its end, and says why it ended. `EventSource` can't send a token, so this uses `fetch`. */
export const readStream = async (
  lastEventId: string | undefined,
  onEvent: (event: StreamEvent, id: string | undefined) => void,
): Promise<Status> => {
  const headers = { authorization: authorization(), ...(lastEventId && { "last-event-id": lastEventId }) }
  try {
    const response = await fetch("/api/stream", { headers })
    if (response.status === 401) return "unauthorized"
    const events = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())
    await events?.pipeTo(new WritableStream({ write: ({ data, id }) => onEvent(decode(data), id) }))
  } catch (error) {
    console.warn("The event stream broke off.", error)
  }
  return "disconnected"
}
