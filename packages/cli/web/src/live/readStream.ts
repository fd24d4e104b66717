import { HEARTBEAT_MS, StreamEvent } from "@muster/contracts"
import { Schema } from "effect"
import { createParser } from "eventsource-parser"
import { authorization } from "../api/token.ts"
import type { Status } from "./state.ts"

const decode = Schema.decodeSync(Schema.parseJson(StreamEvent))

/** Two beats missed: the server is suspended, or the link has died without a word. */
const SILENCE_MS = 2.5 * HEARTBEAT_MS

/** Reads one connection to its end, and says why it ended. `EventSource` can't send a token, so this uses `fetch`. */
export const readStream = async (
  lastEventId: string | undefined,
  onEvent: (event: StreamEvent, id: string | undefined) => void,
): Promise<Status> => {
  const headers = { authorization: authorization(), ...(lastEventId && { "last-event-id": lastEventId }) }
  const silence = new AbortController()
  const countDown = (): ReturnType<typeof setTimeout> => setTimeout(() => silence.abort(), SILENCE_MS)
  let timer = countDown()
  const parser = createParser({ onEvent: ({ data, id }) => onEvent(decode(data), id) })
  const write = (text: string): void => {
    clearTimeout(timer)
    timer = countDown()
    parser.feed(text)
  }
  try {
    const response = await fetch("/api/stream", { headers, signal: silence.signal })
    if (response.status === 401) return "unauthorized"
    await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }))
  } catch (error) {
    console.warn("The event stream broke off.", error)
  } finally {
    clearTimeout(timer)
  }
  return silence.signal.aborted ? "behind" : "disconnected"
}
