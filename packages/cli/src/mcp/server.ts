import {
  type CallToolResult,
  McpServer,
  type ServerContext,
  type StandardSchemaWithJSON,
} from "@modelcontextprotocol/server"
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio"
import { Cause, Effect, FiberSet, type Scope } from "effect"
import { version } from "../../../../package.json"
import { safe } from "../output/safe.ts"
import type { Tool, ToolFailure, ToolResult } from "./tool.ts"

/** Runs a request's work. It is interrupted when the signal fires or the server's scope closes. */
export type RunRequest<R> = <A, E>(work: Effect.Effect<A, E, R>, signal: AbortSignal) => Promise<A>

export interface ServerDefinition<R> {
  readonly name: string
  readonly instructions?: string
  readonly tools: ReadonlyArray<Tool<R>>
  /** Registers whatever else the server offers, such as resources and prompts. */
  readonly extend?: (server: McpServer, run: RunRequest<R>) => void
}

const toResult = (value: ToolResult): CallToolResult =>
  typeof value === "string"
    ? { content: [{ type: "text", text: value }] }
    : { content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: { ...value } }

const toError = (cause: Cause.Cause<ToolFailure>): CallToolResult => {
  const [failure = { message: String(Cause.squash(cause)), hint: "This is a bug in muster." }] = Cause.failures(cause)
  const hint = failure.hint ?? "Check the arguments against the tool's description."
  return { ...toResult({ error: failure.message, hint }), isError: true }
}

/** Well inside the 30 s of silence after which Claude Code can give up on a call. */
const PROGRESS_INTERVAL = "10 seconds"

/** Tells a client that asked for it that the call is alive: at once, and then at intervals. */
const reportProgress = ({ mcpReq }: ServerContext, message: string | undefined): Effect.Effect<never> =>
  Effect.gen(function* () {
    const progressToken = mcpReq._meta?.progressToken
    if (progressToken === undefined || message === undefined) return yield* Effect.never
    for (let progress = 1; ; progress++) {
      const params = { progressToken, progress, message }
      yield* Effect.ignoreLogged(Effect.tryPromise(() => mcpReq.notify({ method: "notifications/progress", params })))
      yield* Effect.sleep(PROGRESS_INTERVAL)
    }
  })

/** Describes the arguments to the SDK, and leaves decoding them to their handler. */
export const described = (jsonSchema: () => Record<string, unknown>): StandardSchemaWithJSON => ({
  "~standard": {
    version: 1,
    vendor: "effect",
    validate: (value) => ({ value }),
    jsonSchema: { input: jsonSchema, output: jsonSchema },
  },
})

/** The SDK makes a server for each connection or HTTP request. Closing the scope interrupts the calls of all. */
export const makeServerFactory = <R>(
  definition: ServerDefinition<R>,
): Effect.Effect<() => McpServer, never, R | Scope.Scope> =>
  Effect.map(FiberSet.makeRuntimePromise<R>(), (runPromise) => () => {
    const run: RunRequest<R> = (work, signal) =>
      runPromise(Effect.raceFirst(work, Effect.zipRight(aborted(signal), Effect.interrupt)))
    const server = new McpServer({ name: definition.name, version }, { instructions: definition.instructions })
    for (const tool of definition.tools) {
      const annotations = { readOnlyHint: tool.effect === "read", destructiveHint: tool.effect === "destroy" }
      server.registerTool(
        tool.name,
        { description: tool.description, inputSchema: described(tool.inputSchema), annotations },
        (args, context) =>
          run(
            Effect.matchCause(Effect.raceFirst(reportProgress(context, tool.progress), tool.run(args)), {
              onSuccess: toResult,
              onFailure: toError,
            }),
            context.mcpReq.signal,
          ),
      )
    }
    definition.extend?.(server, run)
    return server
  })

const aborted = (signal: AbortSignal): Effect.Effect<void> =>
  Effect.async((resume, done) => {
    if (signal.aborted) resume(Effect.void)
    else signal.addEventListener("abort", () => resume(Effect.void), { signal: done })
  })

/** For faults of the protocol, which belong to no call. */
export const reportError = (error: Error): void => void process.stderr.write(`MCP: ${safe(error.message)}\n`)

/** Serves on stdin and stdout. Returns when stdin closes, after interrupting the calls still running. */
export const serveOnStdio = <R>(definition: ServerDefinition<R>): Effect.Effect<void, never, R> =>
  Effect.gen(function* () {
    const factory = yield* makeServerFactory(definition)
    const transport = new StdioServerTransport(process.stdin, process.stdout)
    yield* Effect.acquireRelease(
      Effect.sync(() => serveStdio(factory, { transport, onerror: reportError })),
      (handle) => Effect.promise(() => handle.close()),
    )
    yield* Effect.async<void>((resume) => {
      const { onclose } = transport
      transport.onclose = () => {
        onclose?.()
        resume(Effect.void)
      }
    })
  }).pipe(Effect.scoped)
