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
  /** As the agent wrote it. */
  readonly timestamp: unknown
  content: string
  thinking: string
  readonly calls: Array<ToolCall>
  callsFirst?: boolean
  /** The positions in `calls` of those that await their results. */
  readonly awaited: Array<number>
  /** The offset of the last line that changed it. */
  changedAt: number
  /** Reading from here gives this message, and all after it, as reading from the start does. */
  checkpoint: Checkpoint
}

/** A call that has no result this many messages later never gets one: its agent was killed. */
const PATIENCE = 50

const joined = (text: string, more: string | undefined, separator: string): string =>
  text && more ? text + separator + more : text || (more ?? "")

/** Folds entries into messages, in bounded memory. Each message goes to `emit`, in order, once it can't change. */
export class Assembler {
  private readonly open: Array<Draft> = []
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
      else if (entry.kind === "outcome") this.update(entry, offset)
      else if (entry.kind === "reply") this.reply(entry, here, timestamp)
      else this.begin(entry.kind, here, timestamp).content = entry.text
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
    return this.open[0]?.checkpoint ?? { offset: end, index: this.next }
  }

  private isSettled(draft: Draft): boolean {
    return this.open.length > PATIENCE || (draft.awaited.length === 0 && this.joinable?.draft !== draft)
  }

  private begin(role: Draft["role"], checkpoint: Checkpoint, timestamp: unknown): Draft {
    const index = this.next++
    const changedAt = checkpoint.offset
    const draft = { index, role, timestamp, content: "", thinking: "", calls: [], awaited: [], changedAt, checkpoint }
    this.open.push(draft)
    return draft
  }

  private reply(entry: Extract<Entry, { kind: "reply" }>, here: Checkpoint, timestamp: unknown): void {
    const { key, text, thinking, call, done } = entry
    const earlier = this.joinable?.key === key ? this.joinable?.draft : undefined
    const draft = earlier ?? this.begin("assistant", here, timestamp)
    this.joinable = key === undefined ? undefined : { key, draft }
    // A reader that started at a message in between would take this line for a new message.
    for (const other of this.open) if (other.index > draft.index) other.checkpoint = draft.checkpoint
    if (text && draft.content === "" && draft.calls.length > 0) draft.callsFirst = true
    draft.content = joined(draft.content, text, "\n")
    draft.thinking = joined(draft.thinking, thinking, "\n\n")
    draft.changedAt = here.offset
    if (call === undefined) return
    if (!done) draft.awaited.push(draft.calls.length)
    draft.calls.push(call.id === "" ? { ...call, id: `call-${draft.index}-${draft.calls.length}` } : call)
  }

  private update({ callId, update, done }: Extract<Entry, { kind: "outcome" }>, offset: number): void {
    for (const draft of this.open.toReversed()) {
      const at = draft.awaited.findLast((position) => callId === undefined || draft.calls[position]?.id === callId)
      const call = at === undefined ? undefined : draft.calls[at]
      if (at === undefined || call === undefined) continue
      draft.calls[at] = update(call)
      draft.changedAt = offset
      if (done) draft.awaited.splice(draft.awaited.indexOf(at), 1)
      return
    }
  }
}
