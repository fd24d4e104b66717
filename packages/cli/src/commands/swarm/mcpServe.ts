import { openSwarmConnection, type SwarmConnectionOptions } from "@muster/core"
import { Effect, Layer, Schema } from "effect"
import { serveOnStdio } from "../../mcp/server.ts"
import { type Tool, tool } from "../../mcp/tool.ts"
import { layerSwarms, withSwarms } from "./layer.ts"

const optional = <A>(schema: Schema.Schema<A>, description: string): Schema.optional<Schema.Schema<A>> =>
  Schema.optional(schema).annotations({ description })

const TaskInput = Schema.Struct({
  prompt: Schema.NonEmptyString.annotations({
    description: "The task. The instance sees nothing else of your conversation.",
  }),
  new_session: optional(Schema.Boolean, "Start a new conversation instead of continuing the last."),
  system_prompt: optional(Schema.String, "Replaces the instance's own prompt for this task."),
  description: optional(Schema.String, "A few words on the task, for the person who watches."),
  thinking_budget: optional(Schema.String, 'Put before the prompt, such as "think hard".'),
})

export const mcpServe = withSwarms(function* (flags: SwarmConnectionOptions & { readonly claudeSessionId?: string }) {
  const connection = yield* openSwarmConnection({ ...flags, session: flags.claudeSessionId })
  const { name, description, directories } = connection.instance
  const tools: ReadonlyArray<Tool<Layer.Layer.Success<typeof layerSwarms>>> = [
    tool({
      name: "task",
      description: `Give a task to ${name} and wait for its answer. It remembers your earlier tasks, and can change files. ${name}: ${description}`,
      // Claude Code runs MCP calls one after another unless they are marked read-only (2.1.358).
      effect: "read",
      input: TaskInput,
      progress: `${name} is working`,
      handle: ({ prompt, thinking_budget: budget, new_session: newSession, system_prompt: systemPrompt }) =>
        Effect.mapBoth(
          connection.task({ prompt: budget ? `${budget}: ${prompt}` : prompt, newSession, systemPrompt }),
          {
            onSuccess: ({ text, notes }) =>
              [text || `(${name} gave no text.)`, ...notes.map((note) => `[${note}]`)].join("\n\n"),
            onFailure: ({ message }) => ({
              message,
              hint: "Its conversation is kept, so the task can be given again.",
            }),
          },
        ),
    }),
    tool({
      name: "session_info",
      description: `Whether ${name} has a conversation with you, and where it works.`,
      effect: "read",
      input: Schema.Struct({}),
      handle: () =>
        Effect.map(connection.session, (id) => ({
          has_session: id !== null,
          session_id: id,
          working_directory: directories[0],
        })),
    }),
    tool({
      name: "reset_session",
      description: `Make ${name} forget its conversation with you.`,
      effect: "write",
      input: Schema.Struct({}),
      handle: () => Effect.as(connection.reset, { success: true, message: "The next task starts a new session." }),
    }),
  ]
  yield* Effect.raceFirst(serveOnStdio({ name, tools }), connection.runEnded)
})
