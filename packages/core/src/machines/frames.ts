import { Option, Schema } from "effect"

/**
 * What two musters write to each other: JSON texts, each between a record separator and a line feed (RFC 7464). All
 * else, such as a login shell's greeting, is passed over.
 */

const { Int, Number, String, Struct, TaggedStruct, Union, Unknown } = Schema

/** Each side writes at least this often, so that the other can tell a silent link from a quiet one. */
export const BEAT_SECONDS = 5
export const MAX_FRAME_LENGTH = 64 * 2 ** 20

export const Request = Union(
  TaggedStruct("Call", { id: Int, name: String, input: Unknown, key: Schema.optional(String) }),
  TaggedStruct("Cancel", { id: Int }),
  TaggedStruct("Beat", {}),
)
export type Request = typeof Request.Type

/** How a call ended, still encoded. */
export const Outcome = Union(
  Struct({ error: Struct({ _tag: String, message: String }, Schema.Record({ key: String, value: Unknown })) }),
  Struct({ value: Unknown }),
)
export type Outcome = typeof Outcome.Type

export const Response = Union(
  /** The first frame too. `now` is the sender's clock. */
  TaggedStruct("Beat", { version: String.pipe(Schema.pattern(/^[\w.+-]{1,64}$/)), now: Number }),
  TaggedStruct("Item", { id: Int, item: Unknown }),
  TaggedStruct("End", { id: Int, outcome: Outcome }),
)
export type Response = typeof Response.Type

const START = "\x1e"

export const toFrame = (frame: Request | Response): string => `${START}${JSON.stringify(frame)}\n`

/** What is nested too deeply to be written out again would fail whoever prints it. */
const parse = Option.liftThrowable((text: string): unknown => {
  const value: unknown = JSON.parse(text)
  JSON.stringify(value)
  return value
})

/** Gives a function that takes text as it comes, and returns the frames that it ends. A bad frame is `None`. */
export const makeFrameReader = <A, I>(
  schema: Schema.Schema<A, I>,
): ((text: string) => ReadonlyArray<Option.Option<A>>) => {
  const decode = Schema.decodeUnknownOption(schema)
  let open: string | undefined
  return (text) =>
    text.split("\n").flatMap((part, at, parts) => {
      const start = part.lastIndexOf(START)
      const frame = start >= 0 ? part.slice(start + 1) : open === undefined ? undefined : open + part
      open = undefined
      if (frame === undefined) return []
      if (frame.length > MAX_FRAME_LENGTH) return [Option.none()]
      if (at < parts.length - 1) return [Option.flatMap(parse(frame), decode)]
      open = frame
      return []
    })
}
