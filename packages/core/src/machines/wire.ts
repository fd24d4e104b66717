import * as Rpc from "@effect/rpc/Rpc"
import * as RpcGroup from "@effect/rpc/RpcGroup"
import * as RpcSchema from "@effect/rpc/RpcSchema"
import {
  ConversationOperations,
  ERRORS,
  MergingOperations,
  type Operation,
  WorkerOperations,
} from "@muster/contracts/operations"
import { Option, Schema, type Stream } from "effect"
import type { Conversations } from "../history/Conversations.ts"
import type { Merging } from "../merging/Merging.ts"
import type { Workers } from "../workers/Workers.ts"

/**
 * What two musters write to each other: the messages of `@effect/rpc` as JSON texts, each between a record separator
 * and a line feed (RFC 7464). All else, such as a login shell's greeting, is passed over.
 */

const { Int, Number, optional, String, Struct, TaggedStruct, Tuple, Union, Unknown } = Schema

export interface Services {
  readonly Workers: Workers["Type"]
  readonly Merging: Merging["Type"]
  readonly Conversations: Conversations["Type"]
}

export const AnyError = Union(...Object.values(ERRORS).flat())
export type AnyError = typeof AnyError.Type

export const OPERATIONS = {
  Workers: WorkerOperations,
  Merging: MergingOperations,
  Conversations: ConversationOperations,
}

type Types<Schemas> = { [At in keyof Schemas]: Schema.Schema.Type<Schemas[At]> }
type MethodOf<Op extends Operation, Result> = (
  ...args: [...Types<Op["args"]>, options: Schema.Schema.Type<Op["options"]>]
) => Stream.Stream<Result, AnyError>

/** The methods that have an operation. One whose arguments, result or errors differ from it is `never`. */
export type Crossing<Name extends keyof Services, Ops = (typeof OPERATIONS)[Name]> = {
  readonly [Key in keyof Ops & keyof Services[Name]]: Ops[Key] extends infer Op extends Operation
    ? Services[Name][Key] extends MethodOf<Op, infer Result>
      ? [Result, Op["success"]["Type"]] extends [Op["success"]["Type"], Result]
        ? Services[Name][Key]
        : never
      : never
    : never
}

/** A newer muster's option is refused: one that was ignored could be a limit that its user counts on. */
export const argumentsOf = ({ args, options }: Operation): Schema.Schema<ReadonlyArray<unknown>> =>
  Schema.make(
    Tuple(...args, ...(options ? [Schema.optionalElement(options)] : [])).annotations({
      parseOptions: { onExcessProperty: "error" },
    }).ast,
  )

export type AnyRpc = Rpc.Rpc<string, Schema.Schema<ReadonlyArray<unknown>>, Schema.Schema<unknown>, typeof AnyError>

/** A call with a callback is a stream: what the callback gets, and last the result. */
const rpcOf = (tag: string, op: Operation): AnyRpc => {
  const { kind, callback } = op
  const item = callback ? Schema.Either({ left: callback.item, right: op.success }) : op.success
  const { ast } = kind === "stream" || callback ? RpcSchema.Stream({ success: item, failure: AnyError }) : item
  return Rpc.make(tag, { payload: argumentsOf(op), success: Schema.make<unknown>(ast), error: AnyError })
}

/** Each is tagged `Service.method`. */
export const Rpcs = RpcGroup.make(
  ...Object.entries(OPERATIONS).flatMap(([service, ops]) =>
    Object.entries<Operation>(ops).map(([method, op]) => rpcOf(`${service}.${method}`, op)),
  ),
)

/** Rises when two musters can no longer read each other's frames. The first had no number. */
export const WIRE = 2
/** Each side writes at least this often, so that the other can tell a silent link from a quiet one. */
export const BEAT_SECONDS = 5
export const MAX_FRAME_LENGTH = 64 * 2 ** 20

const requestId = String.pipe(Schema.pattern(/^\d{1,30}$/))
const headers = Schema.mutable(Schema.Array(Schema.mutable(Tuple(String, String))))

export const FromClient = Union(
  TaggedStruct("Request", { id: requestId, tag: String, payload: Unknown, headers }),
  Struct({ _tag: Schema.Literal("Ack", "Interrupt"), requestId }),
  TaggedStruct("Beat", {}),
)

export const FromServer = Union(
  /** The first frame too. `now` is the sender's clock. */
  TaggedStruct("Beat", { wire: optional(Int), version: String.pipe(Schema.pattern(/^[\w.+-]{1,64}$/)), now: Number }),
  TaggedStruct("Chunk", { requestId, values: Schema.NonEmptyArray(Unknown) }),
  TaggedStruct("Exit", {
    requestId,
    exit: Schema.encodedSchema(Schema.Exit({ success: Unknown, failure: Unknown, defect: Unknown })),
  }),
)

/** What `muster rpc --run` does on the link's terminal: attach, or with `argv` run a program in the worker's directory. */
export const Foreground = Schema.compose(
  Schema.StringFromBase64Url,
  Schema.parseJson(Struct({ ref: String, argv: optional(Schema.Array(String)) })),
)

const START = "\x1e"

export const toFrame = (frame: object): string => `${START}${JSON.stringify(frame)}\n`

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
