import type { Reply, SendResult, Worker } from "@muster/contracts"
import type { Workers } from "@muster/core"
import type { Effect } from "effect"
import { defaultReply, Gate, hold, type Sandbox, scripted, type Step, succeeded } from "../../../e2e/support/index.ts"
import type { Draw } from "./setups.ts"

const PATIENCE_SECONDS = 60
export const PATIENCE = { timeout: PATIENCE_SECONDS * 1000 }
/** A process for each message would cost more than the agents do. The others go through the library, in this process. */
const BY_COMMAND_LINE = 10

export interface Message {
  readonly mark: string
  readonly text: string
  /** Control characters can't be pasted, so such a message is only counted, not compared. */
  readonly exact: boolean
  readonly byCommandLine: boolean
}

export const drawsCommandLine = (draw: Draw): boolean => draw(BY_COMMAND_LINE) === 0

export const sent: Array<Message> = []
export const done = {
  workers: 0,
  "outcomes checked": 0,
  "requests checked": 0,
  "of those, taller than any pane": 0,
  interrupts: 0,
  crashes: 0,
  "drafts kept": 0,
}
export const faults = {
  lost: 0,
  doubled: 0,
  altered: 0,
  "run as a command": 0,
  "sent to another conversation": 0,
  "false outcomes": 0,
  "requests shown wrongly": 0,
  "dialogs answered unasked": 0,
  "answers that didn't take": 0,
  "rounds that failed": 0,
}

export function fault(kind: keyof typeof faults, detail: string): void {
  faults[kind]++
  console.error(`${kind}: ${detail.slice(0, 3000)}`)
}

export type Call = <A, E>(use: (workers: Workers["Type"]) => Effect.Effect<A, E>) => Promise<A>

export interface HeldTurn {
  readonly prompt: string
  readonly messageId: string
  readonly release: () => void
}

/** A worker under soak. What the model received and answered is the judge of all that muster says of it. */
export class Subject {
  /** The prompts that were meant for it. */
  readonly marks: Array<string> = []

  constructor(
    readonly box: Sandbox,
    readonly call: Call,
    readonly name: string,
    readonly description: string,
  ) {}

  fault(kind: keyof typeof faults, detail: string): void {
    fault(kind, `${this.name} (${this.description}): ${detail}`)
  }

  get(): Promise<Worker> {
    return this.call((workers) => workers.get(this.name))
  }

  async pane(): Promise<string> {
    return (await this.get()).terminalId?.replace("tmux:", "") ?? ""
  }

  /** Gives the message's id. */
  async send(message: Message): Promise<string> {
    sent.push(message)
    this.marks.push(message.mark)
    const result: SendResult = message.byCommandLine
      ? succeeded(await this.box.with({ input: message.text }).muster("send", this.name, "-", "--json")).json
      : await this.call((workers) => workers.send(this.name, message.text, PATIENCE))
    return result.messageId
  }

  /** Sends them all at once. The result checks their replies. */
  async sendAll(burst: ReadonlyArray<Message>): Promise<() => Promise<void>> {
    const ids = await Promise.all(burst.map((message) => this.send(message)))
    return async () => {
      for (const [at, { text, exact, mark }] of burst.entries()) {
        const isAnswer = (reply: Reply): boolean =>
          exact ? reply.text === defaultReply(text) : reply.text.includes(mark)
        await this.expectReply(ids[at] ?? "", mark, (reply) => reply.outcome === "completed" && isAnswer(reply))
      }
    }
  }

  async expectReply(messageId: string, what: string, isTrue: (reply: Reply) => boolean): Promise<void> {
    const { reply, worker } = await this.call((workers) => workers.awaitReply(this.name, messageId, PATIENCE))
    if (reply === undefined)
      throw new Error(`No reply to ${what}: ${worker.state}, ${JSON.stringify(worker.waitingFor)}`)
    this.judge(what, reply, isTrue)
  }

  judge(what: string, reply: Reply | undefined, isTrue: (reply: Reply) => boolean): void {
    done["outcomes checked"]++
    if (reply === undefined || !isTrue(reply)) this.fault("false outcomes", `${what} gave ${JSON.stringify(reply)}`)
  }

  /** Starts a turn that stands still after the steps `before`, until it is released. */
  async holdTurn(before: ReadonlyArray<Step>, after: ReadonlyArray<Step> = []): Promise<HeldTurn> {
    const gate = new Gate()
    const prompt = scripted(this.box, ...before, hold(gate), ...after)
    const messageId = await this.send({ mark: prompt, text: prompt, exact: true, byCommandLine: false })
    const late = AbortSignal.timeout(PATIENCE.timeout)
    await new Promise((resolve, reject) => {
      late.addEventListener("abort", () => reject(new Error(`${prompt} never reached the model.`)))
      void gate.reached.then(resolve)
    })
    return { prompt, messageId, release: () => gate.release() }
  }
}
