import { failureView, type TaggedFailure } from "@muster/core/team"
import { Effect } from "effect"
import { type Tool, tool, type ToolCall, type ToolDefinition } from "../tool.ts"

interface TeamToolDefinition<A, I, R> extends Omit<ToolDefinition<A, I, R>, "handle"> {
  readonly handle: (input: A, call: ToolCall) => Effect.Effect<object, TaggedFailure, R>
}

/** As in claude-team, a failure is an ordinary result with `error` and `hint`: some clients throw on `isError`. */
export const teamTool = <A, I, R>({ handle, ...definition }: TeamToolDefinition<A, I, R>): Tool<R> =>
  tool({
    ...definition,
    handle: (input, call) => Effect.catchAll(handle(input, call), (failure) => Effect.succeed(failureView(failure))),
  })
