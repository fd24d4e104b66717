import { HEARTBEAT_MS, StreamEvent } from "@muster/contracts"
import { Schema } from "effect"
import { createParser } from "eventsource-parser"
import { authorization, token } from "../api/token.ts"
import { notify } from "./notifications.ts"
import { connections, fleet, lastEvents, status, type Status, transcripts } from "./state.ts"

const decode = Schema.decodeSync(Schema.parseJson(StreamEvent))

/** Two beats missed: the server is suspended, or the link has died without a word. */
const SILENCE_MS = 2.5 * HEARTBEAT_MS

/** Reads one connection to its end, and says why it ended. `EventSource` can't send a token, so this uses `fetch`. */
const readStream = async (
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

const RETRY_MS = 1000

type News = StreamEvent | { readonly type: "status"; readonly status: Status }
type TabMessage = { readonly news: News; readonly id?: string } | "hello"

let lastEventId: string | undefined

const apply = (news: News, id?: string): void => {
  lastEventId = id ?? lastEventId
  switch (news.type) {
    case "fleet":
      return fleet.set(news.fleet)
    case "transcripts":
      return transcripts.set(news.modified)
    case "log":
      return lastEvents.set({ ...lastEvents.get(), [news.event.worker_id ?? ""]: news.event.seq })
    case "status": {
      const wasDown = status.get() !== "live" && status.get() !== "connecting"
      if (news.status === "live" && wasDown) connections.set(connections.get() + 1)
      return status.set(news.status)
    }
  }
}

const newToken = (): Promise<void> =>
  new Promise((resolve) => {
    const stop = token.subscribe(() => {
      stop()
      resolve()
    })
  })

/** Holds the stream for all tabs until this one closes. */
const lead = async (channel: BroadcastChannel): Promise<never> => {
  const share = (news: News, id?: string): void => {
    apply(news, id)
    channel.postMessage({ news, id })
  }
  channel.onmessage = () => {
    const known = fleet.get()
    if (known !== undefined) share({ type: "fleet", fleet: known }, lastEventId)
    share({ type: "transcripts", modified: transcripts.get() })
    share({ type: "status", status: status.get() })
  }
  for (;;) {
    const offered = token.get()
    const ended = await readStream(lastEventId, (event, id) => {
      share(event, id)
      if (status.get() !== "live") share({ type: "status", status: "live" })
      notify(event)
    })
    share({ type: "status", status: ended })
    if (ended === "unauthorized" && token.get() === offered) await newToken()
    else await new Promise((resolve) => setTimeout(resolve, RETRY_MS))
  }
}

/**
 * Keeps the page's state current. One tab reads the stream and passes it on: a browser opens six connections to a
 * server at most, so a stream in each of six tabs would leave none for requests.
 */
export const connect = (): void => {
  const channel = new BroadcastChannel("muster")
  channel.onmessage = ({ data }: MessageEvent<TabMessage>) => data !== "hello" && apply(data.news, data.id)
  channel.postMessage("hello")
  void navigator.locks.request("muster.stream", () => lead(channel))
}
