import { Schema } from "effect"
import { EventSourceParserStream } from "eventsource-parser/stream"
import { useEffect, useState } from "react"
import { makeStore, useStore } from "../lib/store.ts"
import { authorization } from "./token.ts"
import type { Query } from "./useQuery.ts"

const RETRY_MS = 1000
const BROKEN = "The connection broke off, so this may be out of date. Trying again."

const decodeRefusal = Schema.decodeUnknownSync(Schema.Struct({ message: Schema.String }))

/** A hidden tab gives up its connection, of which a browser has six, and with that a terminal's keyboard. */
const isVisible = makeStore(!document.hidden)
document.addEventListener("visibilitychange", () => isVisible.set(!document.hidden))

/** Reads one connection to its end, and says why it ended. */
const readEvents = async (path: string, signal: AbortSignal, onData: (data: string) => void): Promise<string> => {
  try {
    const headers = { authorization: authorization() }
    const response = await fetch(path, { headers, signal })
    if (!response.ok) return decodeRefusal(await response.json()).message
    const events = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())
    await events?.pipeTo(new WritableStream({ write: ({ data }) => onData(data) }))
  } catch (error) {
    if (!signal.aborted) console.warn(`${path} broke off.`, error)
  }
  return BROKEN
}

/** The newest of a route's server-sent events, and why no newer one comes. It connects again when `version` changes. */
export const useFollowed = <A, I>(
  path: string | undefined,
  schema: Schema.Schema<A, I>,
  version?: unknown,
): Query<A> => {
  const [{ value, error }, setLatest] = useState<Partial<Query<A>>>({})
  const [tries, setTries] = useState(0)
  const reload = (): void => setTries((count) => count + 1)
  const visible = useStore(isVisible)
  useEffect(() => {
    if (!visible || path === undefined) return
    const decode = Schema.decodeSync(Schema.parseJson(schema))
    const reading = new AbortController()
    let retry: ReturnType<typeof setTimeout> | undefined
    void readEvents(path, reading.signal, (data) => setLatest({ value: decode(data) })).then((error) => {
      if (reading.signal.aborted) return
      setLatest((last) => ({ ...last, error }))
      retry = setTimeout(reload, RETRY_MS)
    })
    return () => {
      reading.abort()
      clearTimeout(retry)
    }
  }, [path, visible, tries, version])
  return { value, error, reload }
}
