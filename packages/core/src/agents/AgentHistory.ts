import type { AgentName, FileError, ProcessError, Session, ToolCall } from "@muster/contracts"
import type { Effect } from "effect"
import type { FileReader } from "../system/FileReader.ts"
import type { ProcessTracker } from "../system/ProcessTracker.ts"
import type { JsonObject } from "./json.ts"

/** A transcript, as far as its name tells. */
export interface TranscriptFile {
  readonly agent: AgentName
  /** The agent's home that holds it. */
  readonly home: string
  readonly path: string
  /** What `Conversations` opens it by: a session id, or a tool call's `subagent`. */
  readonly id: string
  /** For a subagent, the session that started it. */
  readonly parent?: string
  /** Another file has taken over as this session's transcript. */
  readonly superseded?: boolean
}

/** What a transcript's first records tell. */
export interface Head {
  readonly id: string
  readonly cwd: string | null
  readonly branch: string | null
  readonly subagent: boolean
  readonly parent?: string
  /** When the file was begun, in epoch milliseconds. */
  readonly began?: number
  /** The conversation starts with the first `bytes` of another file. */
  readonly base?: { readonly id: string; readonly bytes: number }
  /** Records numbered below this are copies of the parent's. */
  readonly ownFrom?: number
}

/** What a record does to a conversation. */
export type Entry =
  /** A whole message. */
  | {
      readonly kind: "user" | "notice"
      readonly text: string
      /** A person typed this notice, as a command. */
      readonly typed?: boolean
    }
  /** Part of an assistant message. It joins the latest one if that has the same key and hasn't ended. */
  | {
      readonly kind: "reply"
      readonly key?: string
      readonly text?: string
      readonly thinking?: string
      readonly call?: ToolCall
      /** No result will follow. */
      readonly done?: boolean
    }
  /** The latest assistant message takes no more parts. */
  | { readonly kind: "end" }
  /** News of a call whose message is still open; without `callId`, of the latest call that awaits its result. */
  | {
      readonly kind: "outcome"
      readonly callId?: string
      readonly update: (call: ToolCall) => ToolCall
      /** This is its result: nothing more will follow. It may come before its call. */
      readonly done?: boolean
      /** A person's words within it, such as the answer to a question. */
      readonly typed?: string
    }

/** Turns records into entries. */
export interface Parser {
  readonly entries: (record: JsonObject) => ReadonlyArray<Entry>
  /** It remembers earlier records, so it can't start in the middle of a file. */
  readonly stateful?: boolean
  /** False for lines that can't matter, which are then not parsed. */
  readonly only?: (line: Uint8Array) => boolean
}

/** Finds the records that the agent took back or was rewound past. One serves for one reading. */
export interface Rewinds {
  /** Given the records in order from any line on: whether this one may withdraw earlier ones. */
  readonly suspects: (record: JsonObject, isFromStart: boolean) => boolean
  /** Given all the records, in order. */
  readonly note: (record: JsonObject, offset: number) => void
  /** The offsets of those noted so far that the model will never see again. */
  readonly withdrawn: () => ReadonlySet<number>
}

/** What one response of a model took. The four counts are disjoint. */
export interface Spend {
  readonly kind: "response"
  /** The same for every copy of the response, in any file. */
  readonly key: string
  readonly model: string | undefined
  /** A tier that has prices of its own, such as `fast`. Its tokens are counted as those of `MODEL+TIER`. */
  readonly tier?: string
  readonly input: number
  readonly output: number
  readonly cacheWrite: number
  readonly cacheRead: number
  /** The part of `cacheWrite` that is kept for an hour, at a higher price. */
  readonly lasting?: number
  readonly usd?: number
}

/** What a conversation has cost so far, by the agent's own account. Resumes and forks go on from it, under its key. */
export interface RunningCost {
  readonly kind: "cost"
  readonly key: string
  readonly model: string | undefined
  readonly usd: number
  /** The tokens that this paid for, where the agent says. */
  readonly tokens?: Pick<Spend, "input" | "output" | "cacheWrite" | "cacheRead">
}

/** What a meter's charges leave out. */
export interface Uncharged {
  /** Tokens of responses of which only the size is known. */
  readonly tokens: number
  readonly model: string
  /** The agent has completed a turn, and has never told of any use. */
  readonly isSilent: boolean
}

/** Finds what was spent. */
export interface Meter {
  /** Only a first turn shows whether the agent tells of its use. */
  readonly isDoubtful?: boolean
  /** From the memory that `read` has left. Only budgets count it. */
  readonly uncharged?: (memory: Readonly<Record<string, string>>) => Uncharged
  /** False for lines that can't matter, which are most of the bytes. */
  readonly only: (line: Uint8Array) => boolean
  /** A record with just what `read` takes from this line, where that is quicker than parsing it. */
  readonly brief?: (line: Uint8Array) => JsonObject | undefined
  /** `memory` is the meter's own, for one transcript, and is kept between readings. */
  readonly read: (record: JsonObject, memory: Record<string, string>) => ReadonlyArray<Spend | RunningCost>
}

export type LiveState = NonNullable<Session["state"]>

/** All that is known of how one agent keeps its history. */
export interface AgentHistory {
  /** The transcripts in a home, by name alone. Unreadable folders go to `skip`. Subagents may be left out unless asked for. */
  readonly list: (
    home: string,
    options: { readonly subagents: boolean; readonly skip: (error: FileError) => Effect.Effect<void> },
  ) => Effect.Effect<ReadonlyArray<TranscriptFile>, never, FileReader>
  /** Whether a transcript that holds this record is this agent's. */
  readonly recognises: (record: JsonObject) => boolean
  /** Names a transcript that was given by its path. `home` is the agent's own. */
  readonly fileAt: (path: string, home: string) => TranscriptFile
  /** The transcript that `ref` names, if `ref` is the `subagent` of a call and no listing shows it. */
  readonly subagent?: (
    ref: string,
    files: ReadonlyArray<TranscriptFile>,
  ) => Effect.Effect<TranscriptFile | undefined, FileError, FileReader>
  /** The `subagent` of each call whose subagent writes to this session's own file. Search reads each apart. */
  readonly innerSubagents?: (file: TranscriptFile) => Effect.Effect<ReadonlyArray<string>, FileError, FileReader>
  /** Undefined if the file holds no conversation. */
  readonly head: (file: TranscriptFile) => Effect.Effect<Head | undefined, FileError, FileReader>
  /** `head` as a fold: given the records in order, it tells the head as soon as it is whole. Counting is quicker with it. */
  readonly headFinder?: (file: TranscriptFile) => (record: JsonObject) => Head | undefined
  /** The `id`, `cwd` and `subagent` that `head` would give, if the file's start is enough to tell. */
  readonly briefHead: (file: TranscriptFile, start: Uint8Array) => Head | undefined
  /** The path of the file that a head's `base` names. */
  readonly base?: (file: TranscriptFile, id: string) => Effect.Effect<string | undefined, FileError, FileReader>
  /** The file that the session writes to now, where that can change. */
  readonly current?: (file: TranscriptFile) => Effect.Effect<string | undefined, FileError, FileReader>
  readonly parser: (file: TranscriptFile, head: Head | undefined) => Parser
  /** For an agent that leaves in its file what it has taken back. */
  readonly rewinds?: () => Rewinds
  readonly meter: Meter
  /** A reader of the titles that the agent or its user gave. It may remember what several sessions share. */
  readonly titles: Effect.Effect<(file: TranscriptFile) => Effect.Effect<string | undefined, FileError, FileReader>>
  /** The states of those sessions that are running now, by id. */
  readonly running: (
    home: string,
    files: ReadonlyArray<TranscriptFile>,
  ) => Effect.Effect<ReadonlyMap<string, LiveState>, FileError | ProcessError, FileReader | ProcessTracker>
  /** The command line that goes on with a session. */
  readonly resumeCommand: (id: string) => ReadonlyArray<string>
}
