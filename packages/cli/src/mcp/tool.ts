import { InvalidInputError } from "@muster/contracts"
import type { TeamTool } from "@muster/core/team"
import { Effect, JSONSchema, ParseResult, Schema } from "effect"

/** Text goes to the client as it is; an object as JSON. */
export type ToolResult = string | object

export interface ToolFailure {
  readonly message: string
  readonly hint?: string
}

type About = Omit<TeamTool, "input" | "handle">

export interface Tool<R> extends About {
  readonly inputSchema: () => Record<string, unknown>
  /** Decodes the arguments, then handles them. It is interrupted when the client cancels or goes away. */
  readonly run: (args: unknown) => Effect.Effect<ToolResult, ToolFailure, R>
}

export interface ToolDefinition<A, I, R> extends About {
  /** A struct. Keys that it lacks are refused, so that a mistyped one never falls back to a default. */
  readonly input: Schema.Schema<A, I>
  readonly handle: (input: A) => Effect.Effect<ToolResult, ToolFailure, R>
}

const describeIssues = (error: ParseResult.ParseError): string => {
  const issues = ParseResult.ArrayFormatter.formatErrorSync(error)
  // A wrong value of an optional key also fails as null and as undefined, which tells the caller nothing.
  const telling = issues.filter(({ message }) => !/^Expected (null|undefined),/.test(message))
  return telling.map(({ path, message }) => `${path.join(".")}: ${message.slice(0, 400)}`).join("; ")
}

/** MCP wants an object at the root, where Effect describes an empty struct as "an object or an array". */
const objectSchema = <A, I>(schema: Schema.Schema<A, I>): Record<string, unknown> => {
  const described = JSONSchema.fromAST(schema.ast, { definitions: {}, topLevelReferenceStrategy: "skip" })
  return "properties" in described ? { ...described } : { type: "object", properties: {} }
}

export const tool = <A, I, R>({ input, handle, ...about }: ToolDefinition<A, I, R>): Tool<R> => ({
  ...about,
  inputSchema: () => objectSchema(input),
  run: (args) =>
    Schema.decodeUnknown(input)(args, { onExcessProperty: "error" }).pipe(
      Effect.mapError((error) => new InvalidInputError({ message: `Wrong arguments. ${describeIssues(error)}` })),
      Effect.flatMap(handle),
    ),
})
