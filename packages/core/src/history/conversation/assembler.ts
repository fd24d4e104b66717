import type { ToolCall } from "@muster/contracts"
import type { Entry } from "../../agents/AgentHistory.ts"

/** A line at which reading can start afresh, and the number of the first message that it will give. */
export interface Checkpoint {
  readonly offset: number
  readonly index: number
}

/** A message while it is being put together. */
export interface Draft {
  readonly index: number
  readonly role: "user" | "assistant" | "notice"
  /** Of its first line. */
  readonly offset: number
  /** As the agent wrote it. */
  readonly timestamp: unknown
  content: string
  thinking: string
  /** What a person typed in it, if it is no prompt. */
  typed: string
  readonly calls: Array<ToolCall>
  callsFirst?: boolean
  /** The positions in `calls` of those that await their results. */
  readonly awaited: Array<number>
  /** The offset of the last line that changed it. */
  changedAt: number
  /** That line's `timestamp`. */
  lastTimestamp: unknown
  /** Reading from here gives this message, and all after it, as reading from the start does. */
  checkpoint: Checkpoint
}

type Outcome = Extract<Entry, { kind: "outcome" }>

/** A result that was written before its call. */
interface Early {
  readonly outcome: Outcome
  readonly checkpoint: Checkpoint
  /** The number of the message that was to come next. */
  readonly index: number
}

/** A call that has no result this many messages later never gets one: its agent was killed. So too the other way round. */
const PATIENCE = 50

const joined = (text: string, more: string | undefined, separator: string): string =>
  text && more ? text + separator + more : text || (more ?? "")

/** Folds entries into messages, in bounded memory. Each message goes to `emit`, in order, once it can't change. */
export class Assembler {
  private readonly open: Array<Draft> = []
  private early: Array<Early> = []
  private joinable: { readonly key: string; readonly draft: Draft } | undefined
  private next: number

  constructor(
    start: Checkpoint,
    private readonly emit: (draft: Draft) => void,
  ) {
    this.next = start.index
  }

  /** Takes the entries of the line that starts at `offset`. */
  add(entries: ReadonlyArray<Entry>, offset: number, timestamp: unknown): void {
    const here = { offset, index: this.next }
    for (const entry of entries) {
      if (entry.kind === "end") this.joinable = undefined
      else if (entry.kind === "outcome") this.update(entry, here, timestamp)
      else if (entry.kind === "reply") this.reply(entry, here, timestamp)
      else
        Object.assign(this.begin(entry.kind, here, timestamp), {
          content: entry.text,
          typed: entry.typed ? entry.text : "",
        })
    }
    for (let oldest = this.open[0]; oldest !== undefined && this.isSettled(oldest); oldest = this.open[0]) {
      if (this.joinable?.draft === oldest) this.joinable = undefined
      this.open.shift()
      this.emit(oldest)
    }
  }

  /** Emits the messages that may still change too, and tells where to read from when the file has grown past `end`. */
  finish(end: number): Checkpoint {
    this.open.forEach(this.emit)
    return this.earliest({ offset: end, index: this.next })
  }

  /** Where a reader must start to have all that is still open. */
  private earliest(here: Checkpoint): Checkpoint {
    return [...this.open, ...this.early].reduce((a, { checkpoint: b }) => (b.offset < a.offset ? b : a), here)
  }

  /** A reader that started at a later message would not know this one, which the present line changes. */
  private change(draft: Draft, offset: number, timestamp: unknown): void {
    draft.changedAt = offset
    draft.lastTimestamp = timestamp
    for (const other of this.open) {
      if (other.index > draft.index && other.checkpoint.offset > draft.checkpoint.offset)
        other.checkpoint = draft.checkpoint
    }
  }

  private isSettled(draft: Draft): boolean {
    return this.open.length > PATIENCE || (draft.awaited.length === 0 && this.joinable?.draft !== draft)
  }

  private begin(role: Draft["role"], here: Checkpoint, timestamp: unknown): Draft {
    const index = this.next++
    if (this.early.length > 0) this.early = this.early.filter((it) => index - it.index < PATIENCE)
    const { offset } = here
    const checkpoint = this.early[0]?.checkpoint ?? here
    const draft = {
      index,
      role,
      offset,
      timestamp,
      content: "",
      thinking: "",
      typed: "",
      calls: [],
      awaited: [],
      changedAt: offset,
      lastTimestamp: timestamp,
      checkpoint,
    }
    this.open.push(draft)
    return draft
  }

  private reply(entry: Extract<Entry, { kind: "reply" }>, here: Checkpoint, timestamp: unknown): void {
    const { key, text, thinking, call, done } = entry
    const earlier = this.joinable?.key === key ? this.joinable?.draft : undefined
    const draft = earlier ?? this.begin("assistant", here, timestamp)
    this.joinable = key === undefined ? undefined : { key, draft }
    this.change(draft, here.offset, timestamp)
    if (text && draft.content === "" && draft.calls.length > 0) draft.callsFirst = true
    draft.content = joined(draft.content, text, "\n")
    draft.thinking = joined(draft.thinking, thinking, "\n\n")
    if (call === undefined) return
    if (!done) draft.awaited.push(draft.calls.length)
    draft.calls.push(call.id === "" ? { ...call, id: `call-${draft.index}-${draft.calls.length}` } : call)
    const found = done ? -1 : this.early.findIndex(({ outcome }) => outcome.callId === call.id)
    if (found !== -1) for (const { outcome } of this.early.splice(found, 1)) this.update(outcome, here, timestamp)
  }

  private update(outcome: Outcome, here: Checkpoint, timestamp: unknown): void {
    const { callId, update, done, typed } = outcome
    for (const draft of this.open.toReversed()) {
      // News of a call may be written a moment after its result.
      const positions = done || callId === undefined ? draft.awaited : [...draft.calls.keys()]
      const at = positions.findLast((position) => callId === undefined || draft.calls[position]?.id === callId)
      const call = at === undefined ? undefined : draft.calls[at]
      if (at === undefined || call === undefined) continue
      draft.calls[at] = update(call)
      draft.typed = joined(draft.typed, typed, "\n")
      this.change(draft, here.offset, timestamp)
      if (done) draft.awaited.splice(draft.awaited.indexOf(at), 1)
      return
    }
    if (!done || !callId) return
    if (this.early.push({ outcome, checkpoint: this.earliest(here), index: this.next }) > PATIENCE) this.early.shift()
  }
}
