import type { Message, Worker } from "@muster/contracts"
import { ReadWorkerLogsInput, WorkerInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { Conversations } from "../../history/Conversations.ts"
import { Workers } from "../../workers/Workers.ts"
import { type Answer, teamTool } from "./tool.ts"
import { preview, workerView } from "./views.ts"

interface Tail {
  readonly messages: ReadonlyArray<Message>
  readonly earlier: number
}

const EMPTY: Tail = { messages: [], earlier: 0 }

/** A worker that has had no prompt yet has no transcript, and an old one may have been deleted. */
export const readTail = ({ transcriptPath, machine }: Worker, last?: number): Answer<Tail> =>
  transcriptPath === null
    ? Effect.succeed(EMPTY)
    : Effect.flatMap(Conversations, ({ read }) => read({ path: transcriptPath, machine }, { last })).pipe(
        Effect.catchTag("SessionNotFoundError", () => Effect.succeed(EMPTY)),
      )

export const lastWords = (messages: ReadonlyArray<Message>, role: Message["role"]): string | null => {
  const found = messages.findLast((message) => message.role === role && message.content !== "" && !message.withdrawn)
  return found === undefined ? null : preview(found.content)
}

export const examineWorker = teamTool({
  name: "examine_worker",
  description: "One worker's state, with its message counts, last prompt and last reply.",
  effect: "read",
  input: WorkerInput,
  *handle({ session_id }) {
    const worker = yield* (yield* Workers).get(session_id)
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
  },
})

const PAGE_SIZE = 5

const messageView = ({ role, content, timestamp, thinking, withdrawn, toolCalls = [] }: Message): object => ({
  role,
  content,
  timestamp,
  ...(toolCalls.length > 0 && { tool_uses: toolCalls.map(({ id, name, input }) => ({ id, name, input })) }),
  ...(thinking !== undefined && { thinking }),
  ...(withdrawn && { withdrawn }),
})

/** Pages count back from the newest message; within the result, messages run oldest first. */
export const pageOf = ({ messages, earlier }: Tail, pages: number, offset: number): object => {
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

export const readWorkerLogs = teamTool({
  name: "read_worker_logs",
  description: "Read a worker's conversation, five messages a page, starting from the newest page.",
  effect: "read",
  input: ReadWorkerLogsInput,
  *handle({ session_id, pages, offset }) {
    const tail = yield* readTail(yield* (yield* Workers).get(session_id), (offset + pages) * PAGE_SIZE)
    return { session_id, ...pageOf(tail, pages, offset) }
  },
})

const PREVIEW_LINES = 15

/** A worker's screen, as its MCP resource gives it. */
export const screenView = (session_id: string, screen: string): object => {
  const lines = screen.split("\n").filter((line) => line.trim() !== "")
  return {
    session_id,
    screen_content: screen,
    screen_preview: lines.slice(-PREVIEW_LINES).join("\n"),
    line_count: lines.length,
    is_responsive: true,
  }
}
