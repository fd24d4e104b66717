import { HttpApiEndpoint, HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import { AgentName, SessionId } from "../common.ts"
import { Conversation, ConversationRange } from "../history/messages.ts"
import { SearchResult, SearchRole } from "../history/search.ts"
import { ProjectList, ScanResult, SessionList } from "../history/sessions.ts"
import { UsageGrouping, UsageReport } from "../history/usage.ts"
import { LogEvent } from "../workers/events.ts"
import { SessionActivity } from "./fleet.ts"
import { Count, EpochMs, getOne, postOne } from "./params.ts"

const { get, post } = HttpApiEndpoint
const { optional, String, Struct } = Schema

const filter = { project: optional(String), agent: optional(AgentName), since: optional(EpochMs) }

/** Which messages to give. With none of these: all. */
export const ConversationQuery = Struct({
  ...ConversationRange.fields,
  first: optional(Count),
  last: optional(Count),
})
export type ConversationQuery = typeof ConversationQuery.Type

/** `:id` is a session's id or a unique prefix. A conversation's can also be a tool call's `subagent`. */
export const SessionsGroup = HttpApiGroup.make("sessions")
  .add(
    get("list", "/sessions")
      .setUrlParams(Struct({ ...filter, limit: optional(Count) }))
      .addSuccess(Struct({ ...SessionList.fields, sessions: Schema.Array(SessionActivity) })),
  )
  .add(getOne("get", "/sessions/:id").addSuccess(Struct({ session: SessionActivity })))
  .add(getOne("conversation", "/sessions/:id/conversation").setUrlParams(ConversationQuery).addSuccess(Conversation))
  .add(
    getOne("events", "/sessions/:id/events").addSuccess(
      Struct({ sessionId: SessionId, events: Schema.Array(LogEvent) }),
    ),
  )
  .add(postOne("dismiss", "/sessions/:id/dismiss"))
  .add(postOne("undismiss", "/sessions/:id/undismiss"))

const Paths = Struct({ paths: Schema.Array(String) })

export const ProjectsGroup = HttpApiGroup.make("projects")
  .add(get("scan", "/scan").addSuccess(ScanResult))
  .add(get("found", "/projects/found").addSuccess(ScanResult))
  .add(get("list", "/projects").addSuccess(ProjectList))
  .add(post("add", "/projects/add").setPayload(Paths).addSuccess(ProjectList))
  .add(post("remove", "/projects/remove").setPayload(Paths).addSuccess(ProjectList))

export const IndexGroup = HttpApiGroup.make("index")
  .add(
    get("search", "/search")
      .setUrlParams(Struct({ q: String, ...filter, role: optional(SearchRole), limit: optional(Count) }))
      .addSuccess(SearchResult),
  )
  .add(
    get("usage", "/usage")
      .setUrlParams(
        Struct({
          worker: optional(String),
          by: optional(UsageGrouping),
          ...filter,
          until: optional(EpochMs),
          timeZone: optional(Schema.TimeZoneNamed),
        }),
      )
      .addSuccess(UsageReport),
  )
