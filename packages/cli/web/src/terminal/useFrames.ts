import { TerminalFrame } from "@muster/contracts"
import { Schema } from "effect"
import { EventSourceParserStream } from "eventsource-parser/stream"
import { useEffect, useState } from "react"
import { authorization } from "../api/token.ts"
import { makeStore, useStore } from "../lib/store.ts"

const RETRY_MS = 1000
const BROKEN = "The link to this terminal broke off, so this may be out of date. Trying again."

const decode = Schema.decodeSync(Schema.parseJson(TerminalFrame))
const decodeRefusal = Schema.decodeUnknownSync(Schema.Struct({ message: Schema.String }))

/** A hidden tab gives up its connection, of which a browser has six, and with that the keyboard. */
const isVisible = makeStore(!document.hidden)
document.addEventListener("visibilitychange", () => isVisible.set(!document.hidden))

/** Reads one connection to its end, and says why it ended. */
const readFrames = async (
  id: string,
  signal: AbortSignal,
  onFrame: (frame: TerminalFrame) => void,
): Promise<string> => {
  try {
    const headers = { authorization: authorization() }
    const response = await fetch(`/api/workers/${encodeURIComponent(id)}/terminal`, { headers, signal })
    if (!response.ok) return decodeRefusal(await response.json()).message
    const events = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())
    await events?.pipeTo(new WritableStream({ write: ({ data }) => onFrame(decode(data)) }))
  } catch (error) {
    if (!signal.aborted) console.warn("The terminal's stream broke off.", error)
  }
  return BROKEN
}

export interface Frames {
  readonly frame?: TerminalFrame
  /** Why no newer one comes. */
  readonly problem?: string
}

export const useFrames = (id: string): Frames => {
  const [frames, setFrames] = useState<Frames>({})
  const [tries, setTries] = useState(0)
  const visible = useStore(isVisible)
  useEffect(() => {
    if (!visible) return
    const reading = new AbortController()
    let retry: ReturnType<typeof setTimeout> | undefined
    void readFrames(id, reading.signal, (frame) => setFrames({ frame })).then((problem) => {
      if (reading.signal.aborted) return
      setFrames((last) => ({ ...last, problem }))
      retry = setTimeout(setTries, RETRY_MS, tries + 1)
    })
    return () => {
      reading.abort()
      clearTimeout(retry)
    }
  }, [id, visible, tries])
  return frames
}
