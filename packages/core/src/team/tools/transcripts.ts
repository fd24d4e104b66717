import type { Message, Worker } from "@muster/contracts"
import type { ReadWorkerLogsInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { type ConversationError, Conversations } from "../../history/Conversations.ts"
import { type LookupError, Workers } from "../../workers/Workers.ts"
import { preview, type WorkerView, workerView } from "./views.ts"

type ReadError = LookupError | ConversationError

interface Tail {
  readonly messages: ReadonlyArray<Message>
  readonly earlier: number
}

const EMPTY: Tail = { messages: [], earlier: 0 }

/** A worker that has had no prompt yet has no transcript, and an old one may have been deleted. */
export const readTail = (
  { transcriptPath, machine }: Worker,
  last?: number,
): Effect.Effect<Tail, ConversationError, Conversations> =>
  transcriptPath === null
    ? Effect.succeed(EMPTY)
    : Effect.flatMap(Conversations, ({ read }) => read({ path: transcriptPath, machine }, { last })).pipe(
        Effect.catchTag("SessionNotFoundError", () => Effect.succeed(EMPTY)),
      )

export const lastWords = (messages: ReadonlyArray<Message>, role: Message["role"]): string | null => {
  const found = messages.findLast((message) => message.role === role && message.content !== "" && !message.withdrawn)
  return found === undefined ? null : preview(found.content)
}

export interface ExaminedWorker extends WorkerView {
  readonly message_count: number
  readonly conversation_stats: {
    readonly total_messages: number
    readonly user_messages: number
    readonly assistant_messages: number
    readonly last_user_prompt: string | null
    readonly last_assistant_preview: string | null
  } | null
}

/** The tool `examine_worker`. */
export const examineWorker = (ref: string): Effect.Effect<ExaminedWorker, ReadError, Workers | Conversations> =>
  Effect.gen(function* () {
    const worker = yield* (yield* Workers).get(ref)
    const messages = (yield* readTail(worker)).messages.filter(({ withdrawn }) => !withdrawn)
    const conversation_stats = {
      total_messages: messages.length,
      user_messages: messages.filter(({ role }) => role === "user").length,
      assistant_messages: messages.filter(({ role }) => role === "assistant").length,
      last_user_prompt: lastWords(messages, "user"),
      last_assistant_preview: lastWords(messages, "assistant"),
    }
    return {
      ...workerView(worker),
      message_count: messages.length,
      conversation_stats: messages.length === 0 ? null : conversation_stats,
    }
  })

const PAGE_SIZE = 5

interface MessageView extends Pick<Message, "role" | "content" | "timestamp" | "thinking" | "withdrawn"> {
  readonly tool_uses?: ReadonlyArray<{ readonly id: string; readonly name: string; readonly input: unknown }>
}

export interface LogPage {
  readonly messages: ReadonlyArray<MessageView>
  readonly page_info: {
    readonly total_messages: number
    readonly total_pages: number
    readonly page_size: number
    readonly pages_returned: number
    readonly offset: number
    readonly messages_returned?: number
    readonly start_index?: number
    readonly end_index?: number
    readonly note?: string
  }
}

const messageView = ({ role, content, timestamp, thinking, withdrawn, toolCalls = [] }: Message): MessageView => ({
  role,
  content,
  timestamp,
  ...(toolCalls.length > 0 && { tool_uses: toolCalls.map(({ id, name, input }) => ({ id, name, input })) }),
  ...(thinking !== undefined && { thinking }),
  ...(withdrawn && { withdrawn }),
})

/** Pages count back from the newest message; within the result, messages run oldest first. */
export const pageOf = ({ messages, earlier }: Tail, pages: number, offset: number): LogPage => {
  const total_messages = earlier + messages.length
  const total_pages = Math.ceil(total_messages / PAGE_SIZE)
  const end_index = Math.max(0, total_messages - offset * PAGE_SIZE)
  const start_index = Math.max(0, end_index - pages * PAGE_SIZE)
  const shown = messages.slice(start_index - earlier, end_index - earlier)
  const pages_returned = Math.ceil(shown.length / PAGE_SIZE)
  return {
    messages: shown.map(messageView),
    page_info: {
      total_messages,
      total_pages,
      page_size: PAGE_SIZE,
      pages_returned,
      offset,
      ...(shown.length > 0 && { messages_returned: shown.length, start_index, end_index }),
      ...(shown.length === 0 && total_messages > 0 && { note: `The last offset is ${total_pages - 1}.` }),
    },
  }
}

/** The tool `read_worker_logs`. */
export const readLogs = ({
  session_id,
  pages,
  offset,
}: typeof ReadWorkerLogsInput.Type): Effect.Effect<
  LogPage & { readonly session_id: string },
  ReadError,
  Workers | Conversations
> =>
  Effect.gen(function* () {
    const tail = yield* readTail(yield* (yield* Workers).get(session_id), (offset + pages) * PAGE_SIZE)
    return { session_id, ...pageOf(tail, pages, offset) }
  })

export interface ScreenView {
  readonly session_id: string
  readonly screen_content: string
  readonly screen_preview: string
  readonly line_count: number
  readonly is_responsive: boolean
}

const PREVIEW_LINES = 15

/** A worker's screen, as its MCP resource gives it. */
export const screenView = (session_id: string, screen: string): ScreenView => {
  const lines = screen.split("\n").filter((line) => line.trim() !== "")
  return {
    session_id,
    screen_content: screen,
    screen_preview: lines.slice(-PREVIEW_LINES).join("\n"),
    line_count: lines.length,
    is_responsive: true,
  }
}
