import { FailureCause, Reply, type WorkerId } from "@muster/contracts"
import { Effect, Schema } from "effect"
import type { Decision, Opening, Prompt, WireName } from "../../../agents/protocol.ts"
import type { Settings } from "../../../settings/Settings.ts"
import { folderOf } from "../../store/folder.ts"

/**
 * A relay is the detached process that holds an agent's pipes. It takes orders from a folder and keeps one file of
 * status, so any later process can watch the agent and answer it.
 */

export interface RelayFiles {
  readonly folder: string
  readonly job: string
  readonly status: string
  readonly orders: string
  /** What the agent, and the relay itself, wrote to standard error. */
  readonly stderr: string
}

export const relayFilesIn = (folder: string): RelayFiles => ({
  folder,
  job: `${folder}/job.json`,
  status: `${folder}/status.json`,
  orders: `${folder}/orders`,
  stderr: `${folder}/stderr`,
})

export const relayFilesOf = (id: WorkerId): Effect.Effect<RelayFiles, never, Settings> =>
  Effect.map(folderOf(id), (worker) => relayFilesIn(`${worker}/relay`))

/** What a relay is to run. The agent gets the relay's own directory and environment. */
export interface Assignment extends Opening {
  readonly argv: ReadonlyArray<string>
  readonly wire: WireName
  readonly agent: string
  readonly label: string
  readonly startSeconds: number
  /** What its git does is taken in only when it ends. */
  readonly isContained?: boolean
  /** Tells this relay's requests from those of any other. */
  readonly nonce: string
  /** Where muster keeps the conversation, if it does: the folder for a new one, and the file of one that goes on. */
  readonly transcripts?: { readonly folder: string; readonly path: string | null }
}

export type Order =
  | { readonly kind: "prompt"; readonly message: Prompt }
  | { readonly kind: "steer"; readonly message: Prompt; readonly turn: string | null }
  | { readonly kind: "answer"; readonly request: string; readonly decision: Decision }
  | { readonly kind: "interrupt"; readonly turn: string | null }

const optional = Schema.optional
const Texts = Schema.Array(Schema.String)

const Request = Schema.Union(
  Schema.Struct({
    kind: Schema.Literal("permission"),
    tool: Schema.String,
    input: Schema.Unknown,
    approves: Schema.Boolean,
    options: optional(Texts),
    callId: optional(Schema.String),
    isOfOpenCall: optional(Schema.Boolean),
  }),
  Schema.Struct({
    kind: Schema.Literal("question"),
    question: Schema.String,
    options: Texts,
    descriptions: optional(Texts),
    multiple: optional(Schema.Boolean),
  }),
)

export const Status = Schema.Struct({
  /** `new` until the relay runs, and `over` once its agent is gone. */
  phase: Schema.Literal("new", "starting", "ready", "over"),
  session: optional(Schema.String),
  transcript: optional(Schema.String),
  /** The conversation would end with this process. */
  isFragile: optional(Schema.Boolean),
  /** The latest messages that the agent took, each with its turn. They are kept from one relay to the next. */
  heard: Schema.Array(Schema.Tuple(Schema.String, Schema.String)),
  /** The latest prompt that may have reached an agent. It is kept too. */
  written: optional(Schema.String),
  /** The latest turn, named by its first message. `sent` has that and those that were to join it. */
  turn: optional(Schema.Struct({ id: Schema.String, sent: Texts, at: Schema.Number, reply: optional(Reply) })),
  /** When the agent last said something, to within ten seconds. */
  spokeAt: optional(Schema.Number),
  asked: optional(Schema.Struct({ id: Schema.String, at: Schema.Number, request: Request })),
  /** Why the agent is gone, unless its work was done. */
  failure: optional(Schema.String),
  cause: optional(FailureCause),
})
export type Status = typeof Status.Type
