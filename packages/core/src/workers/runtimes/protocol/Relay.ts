import type { FailureCause, Reply } from "@muster/contracts"
import { summarize } from "../../../agents/dialogs.ts"
import { isObject, type JsonObject } from "../../../agents/json.ts"
import type { Decision, Prompt, Request, Speaker, WireHost } from "../../../agents/protocol.ts"
import { WIRES } from "../../../agents/wires.ts"
import { parseJson } from "../../../system/lines.ts"
import { isoTime } from "../../../time.ts"
import type { Assignment, Order, Status } from "./files.ts"

/** A message that comes this soon after a turn finds the agent still running. */
export const LINGER_MS = 30_000
/** After this long, an agent that ignores an interrupt is ended. */
export const POLITE_MS = 5000
/** A banner or a stray warning does no harm. This many lines in a row are no protocol at all. */
const MAX_STRAY_LINES = 1000
/** Each saved status wakes whoever watches, so a stream is noted only this often. */
const SPOKE_MS = 10_000
const KEPT_HEARD = 100
const INTERRUPTED: Reply = { text: "", outcome: "interrupted", denials: [] }

/** A relay's surroundings. A write that fails throws, which ends the relay. */
export interface RelayIo {
  readonly write: (line: string) => void
  readonly save: (status: Status) => void
  /** Makes a new transcript in the folder, and gives its path. */
  readonly create: (folder: string, session: string) => string
  readonly append: (path: string, line: string) => void
  /** Ends the agent, after which `exited` is called. `gently` lets it exit by itself first. */
  readonly stop: (gently: boolean) => void
  readonly now: () => number
  /** Gives what cancels it. */
  readonly after: (ms: number, then: () => void) => () => void
}

type Deadline = "start" | "interrupt" | "linger"

interface Asking {
  readonly key: unknown
  readonly asked: NonNullable<Status["asked"]>
  readonly decided: (decision: Decision) => void
}

/** All that a relay decides: it turns orders into an agent's protocol, and what the agent says into a status. */
export class Relay {
  private readonly speaker: Speaker
  private asking: ReadonlyArray<Asking> = []
  private requests = 0
  private prompt: Prompt | undefined
  /** Orders that came before the agent was ready. */
  private readonly early: Array<() => void> = []
  private lasts = true
  private stray = { lines: 0, last: "" }
  /** Once set, the agent is being ended, and this is the word on it. */
  private ending: { readonly reply?: Reply; readonly failure?: string; readonly cause?: FailureCause } | undefined
  /** What cancels each deadline that is set. */
  private readonly deadlines = new Map<Deadline, () => void>()

  constructor(
    private readonly job: Assignment,
    private status: Status,
    private readonly io: RelayIo,
  ) {
    this.status = { ...status, phase: "starting", transcript: job.transcripts?.path ?? undefined }
    this.awaitStart()
    this.speaker = WIRES[job.wire].speak(job, this.link())
  }

  /** False leaves the order for the next relay. */
  take(order: Order): boolean {
    if (this.ending) return false
    const { turn, asked } = this.status
    const open = turn?.reply ? undefined : turn
    if (order.kind === "prompt") {
      const { message } = order
      this.prompt = message
      this.cancel("linger")
      this.update({ turn: { id: message.id, sent: [message.id], at: this.io.now() } })
      this.whenReady(() => {
        this.update({ written: message.id })
        this.speaker.prompt(message)
      })
    } else if (order.kind === "answer") {
      const [first, ...rest] = this.asking
      if (first === undefined || asked?.id !== order.request) return true
      this.asking = rest
      if (order.decision.kind === "deny" && order.decision.reason === undefined) this.insist()
      first.decided(order.decision)
      this.show(this.asking)
    } else if (open?.id === order.turn && order.kind === "steer") {
      this.update({ turn: { ...open, sent: [...open.sent, order.message.id] } })
      this.whenReady(() => this.speaker.steer?.(order.message))
    } else if (open?.id === order.turn) {
      this.insist()
      if (this.status.phase === "ready") this.speaker.interrupt()
      else this.stop({ reply: INTERRUPTED })
    }
    return true
  }

  /** A line of the agent's standard output. */
  receive(line: string): void {
    if (this.ending || line.trim() === "") return
    const record = parseJson(line)
    if (isObject(record) && this.speaker.receive(record)) {
      this.stray = { lines: 0, last: "" }
      const isNews = Math.abs(this.io.now() - (this.status.spokeAt ?? 0)) >= SPOKE_MS
      if (isNews && !WIRES[this.job.wire].heartbeat?.test(line)) this.update({ spokeAt: this.io.now() })
      // Each answer of the handshake gets the whole limit.
      if (this.deadlines.has("start") && "result" in record) this.awaitStart()
      return
    }
    this.stray = { lines: this.stray.lines + 1, last: line }
    if (this.stray.lines >= MAX_STRAY_LINES) this.fail("doesn't speak its protocol.")
  }

  /** The words follow the agent's name. */
  fail(why: string, cause?: FailureCause): void {
    this.stop({ failure: this.explain(why), cause })
  }

  /** The agent is gone, and the relay goes next. */
  exited(how: string, stderr: string): void {
    this.cancel(...this.deadlines.keys())
    this.speaker.flush?.()
    const { reply, failure, cause } = this.ending ?? { failure: this.explain(`${how}.`) }
    this.ending ??= {}
    const whole = failure && (stderr ? `${failure}\nIts standard error ends:\n${stderr}` : failure)
    this.update({ phase: "over", asked: undefined, failure: whole, cause, ...(reply && this.ended(reply)) })
  }

  private explain(why: string): string {
    const { lines, last } = this.stray
    return `${this.job.label} ${why}${lines > 0 ? ` It printed: ${summarize(last.slice(0, 1000))}` : ""}`
  }

  private update(change: Partial<Status>): void {
    this.status = { ...this.status, ...change }
    this.io.save(this.status)
  }

  private setDeadline(name: Deadline, ms: number, then: () => void): void {
    this.cancel(name)
    this.deadlines.set(name, this.io.after(ms, then))
  }

  private cancel(...names: ReadonlyArray<Deadline>): void {
    for (const name of names) {
      this.deadlines.get(name)?.()
      this.deadlines.delete(name)
    }
  }

  private awaitStart(): void {
    const { startSeconds, agent } = this.job
    const advice = `If it is only slow to start, raise agents.${agent}.start_seconds.`
    this.setDeadline("start", startSeconds * 1000, () =>
      this.fail(`gave no answer in ${startSeconds} seconds. ${advice}`),
    )
  }

  /** The turn was told to end. */
  private insist(): void {
    if (!this.deadlines.has("interrupt"))
      this.setDeadline("interrupt", POLITE_MS, () => this.stop({ reply: INTERRUPTED }))
  }

  private whenReady(act: () => void): void {
    if (this.status.phase === "ready") act()
    else this.early.push(act)
  }

  private rest(): void {
    this.cancel("interrupt")
    if (!this.status.isFragile) this.setDeadline("linger", LINGER_MS, () => this.stop({}, true))
  }

  private stop(ending: NonNullable<Relay["ending"]>, gently = false): void {
    if (this.ending) return
    this.ending = ending
    this.cancel(...this.deadlines.keys())
    this.show([])
    this.io.stop(gently)
  }

  private show(asking: ReadonlyArray<Asking>): void {
    this.asking = asking
    const asked = asking[0]?.asked
    if (asked?.id !== this.status.asked?.id) this.update({ asked: asked && { ...asked, at: this.io.now() } })
  }

  private note(record: JsonObject): void {
    const { transcript } = this.status
    if (transcript) this.io.append(transcript, JSON.stringify({ ...record, timestamp: isoTime(this.io.now()) }))
  }

  private ended(reply: Reply): Partial<Status> {
    const { turn, heard } = this.status
    if (heard.some(([id]) => id === turn?.id))
      this.note({ type: "end", outcome: reply.outcome, ...(reply.outcome === "failed" && { text: reply.text }) })
    return { turn: turn && { ...turn, reply, at: this.io.now() } }
  }

  private heard(id: string): void {
    const { job, status, prompt } = this
    const { session = "", turn, heard } = status
    if (job.transcripts && status.transcript === undefined) {
      this.status = { ...status, transcript: this.io.create(job.transcripts.folder, session) }
      this.note({ type: "session", agent: job.agent, session, cwd: job.cwd })
    }
    if (id === prompt?.id) this.note({ type: "prompt", text: prompt.text })
    this.update({ heard: [...heard, [id, turn?.id ?? id] as const].slice(-KEPT_HEARD), isFragile: !this.lasts })
  }

  private link(): WireHost {
    return {
      write: (record) => this.io.write(JSON.stringify(record)),
      session: (session) => {
        this.cancel("start")
        this.update({ session })
      },
      ready: (lasts) => {
        this.lasts = lasts
        this.update({ phase: "ready" })
        if (!this.deadlines.has("start") && this.early.length === 0) this.rest()
        for (const act of this.early.splice(0)) act()
      },
      heard: (id) => this.heard(id),
      ask: (key, request: Request, decided) => {
        const asking = { key, decided, asked: { id: `${this.job.nonce}-${++this.requests}`, at: 0, request } }
        this.show([...this.asking, asking])
      },
      withdraw: (key) => this.show(this.asking.filter((asking) => asking.key !== key)),
      note: (record) => this.note(record),
      end: (reply) => {
        // Another process may take the session up as soon as the turn is over, so the agent goes first.
        const { wire, isContained } = this.job
        if (!WIRES[wire].lingers || (isContained && this.lasts)) return this.stop({ reply }, true)
        this.asking = []
        this.update({ ...this.ended(reply), asked: undefined })
        this.rest()
      },
      fail: (why, cause) => this.fail(why, cause),
      after: (ms, then) => void this.io.after(ms, () => this.ending ?? then()),
    }
  }
}
