import {
  type Conversation,
  FileError,
  InvalidInputError,
  type Message,
  SessionId,
  SessionNotFoundError,
} from "@muster/contracts"
import { Effect } from "effect"
import type { Agent } from "../../agents/Agent.ts"
import type { TranscriptFile } from "../../agents/AgentHistory.ts"
import { type Agents, allAgents } from "../../agents/Agents.ts"
import { historyOf } from "../../agents/histories.ts"
import { forEachRecord } from "../../agents/records.ts"
import type { Settings } from "../../settings/Settings.ts"
import { containing } from "../../system/bytes.ts"
import { type FileInfo, FileReader } from "../../system/FileReader.ts"
import { makeResolvePath } from "../../system/Host.ts"
import type { ConversationError, ConversationRef, ReadOptions } from "../Conversations.ts"
import { onlyGrew } from "../mark.ts"
import { type HistoryBase, homeOf } from "../scan/inventory.ts"
import { locate } from "../scan/lookup.ts"
import type { Draft } from "./assembler.ts"
import { messageId, readChanges, STRETCH_BYTES, toMessage } from "./changes.ts"
import { markDenied } from "./denials.ts"
import { decodeCursor, encodeCursor } from "./position.ts"
import { openTranscript, type Transcript } from "./transcript.ts"
import { findWithdrawn, type Withdrawn } from "./withdrawn.ts"

/** An agent's first record tells whose file it is. The rest is room for damage. */
const SNIFF_BYTES = 2 ** 20

export const infoOf = (path: string): Effect.Effect<FileInfo, SessionNotFoundError | FileError, FileReader> =>
  Effect.gen(function* () {
    const info = yield* (yield* FileReader).stat(path)
    if (info === undefined) return yield* new SessionNotFoundError({ ref: path, message: `There is no file ${path}.` })
    if (info.kind === "file") return info
    return yield* new FileError({ path, message: `${path} is not a file. Give the path of a .jsonl transcript.` })
  })

const fileAt = (path: string): Effect.Effect<TranscriptFile, ConversationError, HistoryBase> =>
  Effect.gen(function* () {
    yield* infoOf(path)
    const agents = yield* allAgents
    // One that can't tell its records from others' is known by its home, or else by its parser's finding something.
    for (const each of agents.filter(({ history }) => history && !history.recognises)) {
      const home = yield* homeOf(each)
      if (path.startsWith(`${home}/`)) return historyOf(each).fileAt(path, home)
    }
    let agent: Agent | undefined
    let strangeLines = 0
    yield* forEachRecord(path, { to: SNIFF_BYTES, onBroken: () => strangeLines++ }, (record) => {
      agent = agents.find((each) => historyOf(each).recognises(record))
      return agent === undefined
    })
    // With CR for LF, a whole file is one line that never ends.
    const start = agent === undefined ? yield* (yield* FileReader).read(path, 0, SNIFF_BYTES) : undefined
    // A file without a telling record has no messages, whichever agent reads it.
    const reader = agent ?? agents[0]
    if (reader === undefined || (start !== undefined && (strangeLines > 0 || containing("}\r{")(start)))) {
      const message = `${path} is not an agent's transcript: those are UTF-8, with one JSON record on each line and an LF after it.`
      return yield* new FileError({ path, message })
    }
    return historyOf(reader).fileAt(path, yield* homeOf(reader))
  })

export const open = (ref: ConversationRef): Effect.Effect<Transcript, ConversationError, HistoryBase> =>
  Effect.gen(function* () {
    const resolve = yield* makeResolvePath
    const file = typeof ref === "string" ? (yield* locate(ref)).file : yield* fileAt(resolve(ref.path))
    return yield* openTranscript(file)
  })

const indexOf = (id: string | undefined, otherwise: number): Effect.Effect<number, InvalidInputError> => {
  const index = id === undefined ? otherwise : Number(/-(\d+)$/.exec(id)?.[1])
  return Number.isNaN(index)
    ? new InvalidInputError({ message: `"${id}" is not a message id. Those look like AGENT-6b1f0c52-3.` })
    : Effect.succeed(index)
}

/** Holds no more messages than it returns, whatever the file's size. */
export const readTranscript = (
  transcript: Transcript,
  { cursor, first = Infinity, last = Infinity, onBatch, ...range }: ReadOptions,
): Effect.Effect<Conversation, ConversationError, Agents | FileReader | Settings> =>
  Effect.gen(function* () {
    const since = cursor === undefined ? undefined : yield* decodeCursor(cursor)
    const from = yield* indexOf(range.from, 0)
    const before = yield* indexOf(range.before, Infinity)
    const { file, head } = transcript
    const info = yield* infoOf(file.path)
    const conversationMtimeNs = (yield* (yield* FileReader).mtimeNs(file.path)) ?? 0n

    const kept: Array<Draft> = []
    let taken = 0
    let count = 0
    let firstIndex: number | undefined
    let withdrawn: Withdrawn | undefined
    const sessionId = SessionId.make(head?.id ?? file.id)
    const takeKept: Effect.Effect<ReadonlyArray<Message>, never, FileReader | Settings> = Effect.gen(function* () {
      firstIndex ??= kept[0]?.index
      const drafts = kept.splice(0)
      yield* markDenied(file.agent, drafts)
      return drafts.map((draft) =>
        toMessage(messageId(file.agent, sessionId, draft.index), draft, withdrawn?.now.has(draft.offset) === true),
      )
    })
    const keep = (draft: Draft): void => {
      count = draft.index + 1
      if (draft.index < from || draft.index >= before || taken++ >= first) return
      if (kept.push(draft) > last) kept.shift()
    }
    // What is handed over can't be marked afterwards, so a long read looks for rewinds first.
    const isLong = onBatch !== undefined && last === Infinity && info.size - (since?.seen ?? 0) > STRETCH_BYTES
    const rest = isLong
      ? Effect.suspend(() => (kept.length > 0 ? Effect.flatMap(takeKept, onBatch) : Effect.void))
      : undefined
    const find = Effect.flatMap(since ? onlyGrew(file.path, info, since.mark) : Effect.succeed(false), (goesOn) =>
      findWithdrawn(transcript, goesOn && since ? since.seen : 0),
    )
    const read = Effect.suspend(() =>
      readChanges(transcript, info, since, keep, {
        rest,
        also: withdrawn?.changed.size ? withdrawn.changed : undefined,
      }),
    )

    if (isLong) withdrawn = yield* find
    let changes = yield* read
    if (changes.mayHaveWithdrawn && withdrawn === undefined) {
      withdrawn = yield* find
      if (withdrawn.changed.size > 0) {
        kept.length = taken = 0
        changes = yield* read
      }
    }
    const { position, reset } = changes
    const messages = yield* takeKept
    return {
      sessionId,
      messages,
      earlier: firstIndex ?? Math.min(before, Math.max(count, position.checkpoint.index)),
      cursor: encodeCursor(position),
      conversationMtimeNs,
      skippedLines: position.skipped,
      ...(reset && { reset }),
    }
  })
