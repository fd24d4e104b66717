import { InvalidInputError } from "@muster/contracts"
import { Effect, JSONSchema, ParseResult, Schedule, Schema } from "effect"

/** What a tool may do, for clients that ask a person first. Codex runs only `read` tools unasked. */
export type ToolEffect = "read" | "write" | "destroy"

export interface ToolCall {
  /** Tells the client that the call is alive. Does nothing unless the client asked for progress. */
  readonly progress: (message: string) => Effect.Effect<void>
}

/** Text goes to the client as it is; an object as JSON. */
export type ToolResult = string | object

export interface ToolFailure {
  readonly message: string
  readonly hint?: string
}

export interface Tool<R> {
  readonly name: string
  readonly description: string
  readonly effect: ToolEffect
  readonly inputSchema: () => Record<string, unknown>
  /** Decodes the arguments, then handles them. It is interrupted when the client cancels or goes away. */
  readonly run: (args: unknown, call: ToolCall) => Effect.Effect<ToolResult, ToolFailure, R>
}

export interface ToolDefinition<A, I, R> extends Pick<Tool<R>, "name" | "description" | "effect"> {
  /** A struct. Keys that it lacks are refused, so that a mistyped one never falls back to a default. */
  readonly input: Schema.Schema<A, I>
  readonly handle: (input: A, call: ToolCall) => Effect.Effect<ToolResult, ToolFailure, R>
}

const describeIssues = (error: ParseResult.ParseError): string => {
  const issues = ParseResult.ArrayFormatter.formatErrorSync(error)
  // A wrong value of an optional key also fails as null and as undefined, which tells the caller nothing.
  const telling = issues.filter(({ message }) => !/^Expected (null|undefined),/.test(message))
  return telling.map(({ path, message }) => `${path.join(".")}: ${message.slice(0, 400)}`).join("; ")
}

/** MCP wants an object at the root, where Effect describes an empty struct as "an object or an array". */
export const objectSchema = <A, I>(schema: Schema.Schema<A, I>): Record<string, unknown> => {
  const described = JSONSchema.fromAST(schema.ast, { definitions: {}, topLevelReferenceStrategy: "skip" })
  return "properties" in described ? { ...described } : { type: "object", properties: {} }
}

export const tool = <A, I, R>({ input, handle, ...about }: ToolDefinition<A, I, R>): Tool<R> => ({
  ...about,
  inputSchema: () => objectSchema(input),
  run: (args, call) =>
    Schema.decodeUnknown(input)(args, { onExcessProperty: "error" }).pipe(
      Effect.mapError((error) => new InvalidInputError({ message: `Wrong arguments. ${describeIssues(error)}` })),
      Effect.flatMap((decoded) => handle(decoded, call)),
    ),
})

/** Well inside the 30 s of silence after which Claude Code can give up on a call. */
const PROGRESS_INTERVAL = "10 seconds"

/** Reports progress at once, and then at intervals for as long as `work` runs. */
export const withProgress = <A, E, R>(
  call: ToolCall,
  message: string,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A, E, R> =>
  Effect.raceFirst(
    Effect.zipRight(Effect.repeat(call.progress(message), Schedule.spaced(PROGRESS_INTERVAL)), Effect.never),
    work,
  )
