import { FileSystem } from "@effect/platform"
import type { Reply } from "@muster/contracts"
import { Effect, type Scope } from "effect"
import type { JsonObject } from "../../agents/json.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { nowIso } from "../../time.ts"
import type { MemoryProcess } from "../MemoryMachine.ts"
import type { Call, Failure, Output } from "../script/steps.ts"

/** What an agent's command line asks of it. */
export interface Invocation {
  /** In `protocol`, its `serve` speaks with a relay. */
  readonly mode: "terminal" | "headless" | "protocol"
  /** The session to go on with. */
  readonly resume: string | undefined
  /** The id for a new session. */
  readonly sessionId: string | undefined
}

/** What the model gets back for a call. */
export interface Result {
  readonly text: string
  readonly isRefused?: boolean
}

export const REFUSED: Result = { text: "Not allowed.", isRefused: true }

/** One moment of a turn, which each agent writes down in its own way. */
export type Happening =
  | { readonly type: "prompt"; readonly text: string; readonly steers: boolean }
  | { readonly type: "output"; readonly output: Output }
  | { readonly type: "call"; readonly id: string; readonly call: Call }
  | ({ readonly type: "result"; readonly id: string; readonly call: Call } & Result)
  | {
      readonly type: "end"
      readonly outcome: Reply["outcome"]
      readonly text: string
      readonly failure?: Failure
    }

export type Activity = "idle" | "busy" | "permission" | "question"

export interface DoubleSession {
  readonly record: (happening: Happening) => Effect.Effect<void, unknown>
  /** Sets the signals that say what it is doing now. */
  readonly signal: (activity: Activity) => Effect.Effect<void, unknown>
}

export interface MenuText {
  readonly heading: ReadonlyArray<string>
  /** A question's last option takes free words. */
  readonly options: ReadonlyArray<string>
}

/** What an agent's end of a protocol can do. */
export interface Served {
  readonly write: (...records: ReadonlyArray<object>) => Effect.Effect<void>
  /** Opens the session, and gives its id. */
  readonly open: (resume: string | undefined) => Effect.Effect<string, unknown>
  /** Starts a turn, or joins the running one. */
  readonly prompt: (text: string) => Effect.Effect<void>
  readonly interrupt: Effect.Effect<void>
  /** Writes a request, and waits until `answer` is called. */
  readonly request: (record: object) => Effect.Effect<JsonObject>
  readonly answer: (answer: JsonObject) => Effect.Effect<void>
}

export interface Server {
  /** Acts on a line from muster. */
  readonly hear: (record: JsonObject) => Effect.Effect<unknown, unknown>
  /** What it prints of a happening, besides what its session records. */
  readonly tell: (happening: Happening) => ReadonlyArray<object>
  /** Puts a command or a question to muster. Undefined lets the command run. */
  readonly ask: (call: Extract<Call, { type: "shell" | "question" }>, id: string) => Effect.Effect<Result | undefined>
}

/** How one agent shows on disk, on screen and to a relay. The behaviour that all share is in `testing/agents`. */
export interface AgentDouble {
  readonly invocation: (args: ReadonlyArray<string>) => Invocation
  readonly serve: (agent: Served) => Server
  /** Fails, with the agent's complaint, if there is no session to resume. */
  readonly open: (
    self: MemoryProcess,
    session: { readonly id: string; readonly home: string },
    invocation: Invocation,
  ) => Effect.Effect<DoubleSession, unknown, FileSystem.FileSystem | FileReader | Scope.Scope>
  /** Matches the argument with which it asks for nothing. */
  readonly skipsPermissions?: RegExp
  readonly terminal?: TerminalDouble
}

export interface TerminalDouble {
  readonly newSessionCommand: string
  readonly inputMarker: string
  readonly trustMenu: MenuText & { readonly accept: number }
  /** The first option allows the call once. */
  readonly permissionMenu: (command: string) => MenuText
  readonly questionMenu: (question: string, options: ReadonlyArray<string>) => MenuText
}

/** The value that follows an option. */
export const valueAfter = (args: ReadonlyArray<string>, option: string): string | undefined =>
  args.includes(option) ? args[args.indexOf(option) + 1] : undefined

export const jsonLines = (records: ReadonlyArray<object>): string =>
  records.map((record) => `${JSON.stringify(record)}\n`).join("")

export type WriteRecords = (
  path: string,
  records: ReadonlyArray<object>,
  flag?: "a" | "w",
) => Effect.Effect<void, unknown>

/** Writes records as lines, each with the time, and makes the file's folder first. */
export const makeWriteRecords: Effect.Effect<WriteRecords, never, FileSystem.FileSystem> = Effect.map(
  FileSystem.FileSystem,
  (fs) =>
    Effect.fnUntraced(function* (path, records, flag = "a") {
      const timestamp = yield* nowIso
      yield* fs.makeDirectory(path.slice(0, path.lastIndexOf("/")), { recursive: true })
      yield* fs.writeFileString(path, jsonLines(records.map((record) => ({ timestamp, ...record }))), { flag })
    }),
)
