import { HttpApiBuilder } from "@effect/platform"
import { MusterApi } from "@muster/contracts"
import {
  addProjects,
  AgentSessionScanner,
  checkAgentFilter,
  FleetMonitor,
  LiveConversations,
  ProjectCatalog,
  readUsage,
  removeProjects,
  SessionEvents,
  SessionIndex,
  Workers,
} from "@muster/core"
import { Effect } from "effect"
import { conversationReply } from "./replies.ts"

export const sessionHandlers = HttpApiBuilder.group(MusterApi, "sessions", (handlers) =>
  Effect.gen(function* () {
    const scanner = yield* AgentSessionScanner
    const conversations = yield* LiveConversations
    const sessionEvents = yield* SessionEvents
    const monitor = yield* FleetMonitor
    return handlers
      .handle("list", ({ urlParams }) =>
        Effect.gen(function* () {
          yield* checkAgentFilter(urlParams)
          const list = yield* scanner.sessions(urlParams)
          return { ...list, sessions: yield* Effect.forEach(list.sessions, yield* sessionEvents.describer) }
        }),
      )
      .handle("get", ({ path }) =>
        Effect.gen(function* () {
          const describe = yield* sessionEvents.describer
          return { session: yield* describe(yield* scanner.find(path.id)) }
        }),
      )
      .handle("conversation", ({ path, urlParams }) =>
        conversationReply((onBatch) => conversations.read(path.id, { ...urlParams, onBatch })),
      )
      .handle("events", ({ path }) =>
        Effect.gen(function* () {
          const { id } = yield* scanner.find(path.id)
          return { sessionId: id, events: yield* sessionEvents.ofSession(id) }
        }),
      )
      .handle("dismiss", ({ path }) => monitor.dismiss(path.id))
      .handle("undismiss", ({ path }) => monitor.dismiss(path.id, { undo: true }))
  }),
)

export const projectHandlers = HttpApiBuilder.group(MusterApi, "projects", (handlers) =>
  Effect.gen(function* () {
    const scanner = yield* AgentSessionScanner
    const catalog = yield* ProjectCatalog
    const list = Effect.bindTo(catalog.list, "projects")
    return handlers
      .handle("scan", () => scanner.scan())
      .handle("found", () => scanner.scan({ byProject: true }))
      .handle("list", () => list)
      .handle("add", ({ payload }) => Effect.zipRight(addProjects(payload.paths), list))
      .handle("remove", ({ payload }) => Effect.zipRight(removeProjects(payload.paths), list))
  }),
)

export const indexHandlers = HttpApiBuilder.group(MusterApi, "index", (handlers) =>
  Effect.zipWith(SessionIndex, Workers, (index, workers) =>
    handlers
      .handle("search", ({ urlParams: { q, ...options } }) => index.search(q, options))
      .handle("usage", ({ urlParams: { worker, ...options } }) =>
        Effect.gen(function* () {
          return yield* worker === undefined ? readUsage(options) : workers.usage(worker, options)
        }),
      ),
  ),
)
