import type { FailureCause, Reply, ToolRequest, UsageWindow } from "@muster/contracts"
import type { PendingCall, Signal } from "../../agents/abilities.ts"
import { lastReset } from "../../agents/limits.ts"
import { squeeze } from "../../agents/screen.ts"

/** Turns, as folded from a transcript's signals. Pure: any process that reads the same bytes finds the same turns. */

/** Where a record stands in its transcript, and its time in epoch milliseconds. */
export interface Mark {
  readonly start: number
  readonly end: number
  readonly at: number
}

export interface Turn {
  /** Unique within a worker, and sorts by time. */
  readonly key: string
  readonly opened: Mark
  readonly lastSignalAt: number
  readonly prompts: ReadonlyArray<Mark & { readonly text: string }>
  readonly pending: ReadonlyArray<PendingCall>
  readonly denials: ReadonlyArray<ToolRequest>
  readonly text: string
  readonly response?: string
  readonly cause?: FailureCause
  readonly resetsAt?: string | null
  readonly windows?: ReadonlyArray<UsageWindow>
  /** The model has had its last word. */
  readonly answered: boolean
  readonly delegated: boolean
  /** The agent's own turn is over, but subagents that it started may not be. */
  readonly inBackground: boolean
}

export interface EndedTurn extends Turn {
  /** The offset to read on from. */
  readonly endOffset: number
  readonly endedAt: number
  readonly reply: Reply
}

export interface Trace {
  readonly offset: number
  readonly ended: ReadonlyArray<EndedTurn>
  readonly open?: Turn
  /** Since the last turn, the agent has said that it will go on by itself. */
  readonly isArmed?: boolean
}

/** Nine base-36 digits hold any time in milliseconds, so names that start with them sort by time. */
export const timeKey = (epochMs: number): string => epochMs.toString(36).padStart(9, "0")

const openTurn = (mark: Mark): Turn => ({
  key: `${timeKey(mark.at)}-${mark.start}`,
  opened: mark,
  lastSignalAt: mark.at,
  prompts: [],
  pending: [],
  denials: [],
  text: "",
  answered: false,
  delegated: false,
  inBackground: false,
})

/** What the last of these turns says of a failure and of usage limits, for a reply. */
export const troubleOf = (turns: ReadonlyArray<Turn>): Pick<Reply, "cause" | "limit" | "windows"> => {
  const { cause, resetsAt, windows } = turns.at(-1) ?? {}
  const limit = cause === "limit" && { resetsAt: resetsAt ?? lastReset(windows) }
  return { ...(cause && { cause }), ...(limit && { limit }), ...(windows && { windows }) }
}

const end = (trace: Trace, turn: Turn, endOffset: number, endedAt: number, outcome: Reply["outcome"]): Trace => ({
  offset: trace.offset,
  ended: [
    ...trace.ended,
    { ...turn, endOffset, endedAt, reply: { text: turn.text, outcome, denials: turn.denials, ...troubleOf([turn]) } },
  ],
})

/** Ends a turn whose transcript has no record of its end: Escape before any output, a crash, or subagents that finished. */
export const endUnmarked = (trace: Trace, endOffset: number, at: number): Trace =>
  trace.open === undefined
    ? trace
    : end(trace, trace.open, endOffset, at, trace.open.answered ? "completed" : "interrupted")

const advance = (turn: Turn, signal: Signal, mark: Mark): Turn => {
  const working = { ...turn, answered: false, inBackground: false }
  switch (signal.kind) {
    case "prompt":
      return { ...working, prompts: [...turn.prompts, { ...mark, text: signal.text }] }
    case "output": {
      const answered = signal.final === true
      if (signal.text === undefined) return { ...working, answered }
      const continues = signal.response !== undefined && signal.response === turn.response
      return {
        ...working,
        answered,
        response: signal.response,
        text: continues ? `${turn.text}\n${signal.text}` : signal.text,
      }
    }
    case "call":
      return { ...working, pending: [...turn.pending, signal.call] }
    case "result": {
      const refused = turn.pending.filter(({ id }) => signal.denied && id === signal.id)
      return {
        ...turn,
        pending: turn.pending.filter(({ id }) => id !== signal.id),
        denials: [...turn.denials, ...refused.map(({ tool, input }) => ({ tool, input }))],
      }
    }
    case "woken":
      return working
    case "delegated":
      return { ...turn, delegated: true }
    case "ended":
      return {
        ...turn,
        text: signal.text ?? turn.text,
        cause: signal.cause,
        resetsAt: signal.resetsAt,
        answered: true,
        inBackground: true,
      }
    case "windows":
      return signal.windows.length > 0 ? { ...turn, windows: signal.windows } : turn
    case "armed":
    case "started":
      return turn
  }
}

export const step = (before: Trace, signal: Signal, mark: Mark): Trace => {
  const trace = signal.kind === "started" ? endUnmarked(before, mark.start, mark.at) : before
  if (signal.kind === "armed") return { ...trace, isArmed: true }
  if (trace.open === undefined && ["result", "delegated", "woken", "windows", "ended"].includes(signal.kind))
    return trace
  const turn = { ...advance(trace.open ?? openTurn(mark), signal, mark), lastSignalAt: mark.at }
  const isOver = signal.kind === "ended" && !(signal.outcome === "completed" && (signal.background ?? turn.delegated))
  return isOver ? end(trace, turn, mark.end, mark.at, signal.outcome) : { ...trace, open: turn }
}

export const turnsOf = (trace: Trace): ReadonlyArray<Turn> => (trace.open ? [...trace.ended, trace.open] : trace.ended)

/** A text this long isn't part of someone's own prompt by chance. */
const NO_COINCIDENCE = 40
const IMAGE = /\[Image #\d+\]/g
const IMAGE_PATH = /\.(png|jpe?g|gif|webp)\b/i

/**
 * Whether a recorded prompt is the text that was sent, and not a person's own. Agents trim it and join queued prompts
 * by line, and they put a mark in the place of an image's path.
 */
export const isPromptOf = (recorded: string, sent: string): boolean => {
  const plain = (text: string): string => `\n${text.split("\n").map(squeeze).filter(Boolean).join("\n")}\n`
  const [whole, ours] = [squeeze(recorded), squeeze(sent)]
  if (ours.length < NO_COINCIDENCE ? whole === ours || plain(recorded).includes(plain(sent)) : whole.includes(ours))
    return true
  const rest = recorded.split(IMAGE)
  const words = rest.flatMap((part) => part.split(/\s+/))
  return rest.length > 1 && IMAGE_PATH.test(sent) && words.every((word) => sent.includes(word))
}
