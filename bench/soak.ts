// Six real workers take 600 seeded messages (`--messages=N`, `--seed=N`), each from a process of its own, in bursts
// that race one another and queue behind interrupts and dialogs. What the model received is the judge.
import { existsSync, readdirSync } from "node:fs"
import { Effect, Random } from "effect"
import { AWKWARD, hundredKilobytes, pasteBreakout } from "../e2e/support/awkward.ts"
import {
  AGENTS,
  ask,
  defaultReply,
  eventually,
  inSandbox,
  remark,
  shell,
  spawnWorker,
  succeeded,
  unique,
  type WorkerHandle,
} from "../e2e/support/index.ts"
import { numberOption, report } from "./support/index.ts"

const total = numberOption("messages", 600)
const seed = numberOption("seed", 1)
const WORKERS = [...AGENTS, ...AGENTS, ...AGENTS]
const LARGEST_BURST = 5

interface Message {
  readonly mark: string
  readonly text: string
  /** Control characters can't be pasted, so such a message is only counted, not compared. */
  readonly exact: boolean
}

const sent: Array<Message> = []
const done = { "replies checked": 0, interrupts: 0, dialogs: 0 }
const faults = {
  lost: 0,
  doubled: 0,
  altered: 0,
  "run as a command": 0,
  "answered with another turn's reply": 0,
  "sends that failed": 0,
  "dialogs answered unasked": 0,
  "answers that didn't take": 0,
}

function fault(kind: keyof typeof faults, detail: string): void {
  faults[kind]++
  console.error(`${kind}: ${detail.slice(0, 300)}`)
}

async function send(worker: WorkerHandle, message: Message, ...flags: Array<string>): Promise<void> {
  sent.push(message)
  const result = await worker.box.with({ input: message.text }).muster("send", worker.name, "-", "--json", ...flags)
  if (result.code !== 0)
    return fault("sends that failed", `${worker.name} ${message.mark} exited ${result.code}: ${result.stderr}`)
  if (!flags.includes("--wait")) return
  done["replies checked"]++
  const { text } = result.json.reply
  if (message.exact ? text !== defaultReply(message.text) : !text.includes(message.mark)) {
    fault("answered with another turn's reply", `${worker.name} ${message.mark} got ${text}`)
  }
}

type Round = (worker: WorkerHandle, burst: ReadonlyArray<Message>) => Promise<unknown>

const race: Round = (worker, burst) =>
  Promise.all(burst.map((message) => send(worker, message, "--wait", "--timeout", "300")))

const interrupt =
  (afterOutput: boolean): Round =>
  async (worker, burst) => {
    await worker.holdTurn(afterOutput ? [remark("Starting.")] : [])
    const replies = race(worker, burst)
    await eventually(async () => (await worker.status()).queued.length >= burst.length)
    await worker.act("interrupt")
    done.interrupts++
    await replies
  }

const dialog =
  (command: "approve" | "deny" | "answer"): Round =>
  async (worker, burst) => {
    const file = `${worker.box.project}/${unique("asked")}`
    const step =
      command === "answer" ? ask("Which one?", ["Left", "Right"]) : shell(`touch ${file}`, { approval: true })
    const { prompt, release } = await worker.holdTurn([], [step])
    const result = (): string | undefined =>
      worker.box.model.requests.find((request) => request.prompt === prompt && request.toolResults.length > 0)
        ?.toolResults[0]
    await Promise.all(burst.map((message) => send(worker, message)))
    release()
    done.dialogs++

    const { waitingFor } = (await worker.run("wait", "--timeout", "120")).json.workers[0]
    if (waitingFor === null || result() !== undefined || existsSync(file))
      return fault("dialogs answered unasked", `${worker.name} ${prompt}`)
    await worker.act(command, ...(command === "answer" ? ["Right"] : []), "--request", waitingFor.requestId)
    succeeded(await worker.run("wait", "--timeout", "300"))
    const took = command === "answer" ? result()?.includes("Right") : existsSync(file) === (command === "approve")
    if (!took) fault("answers that didn't take", `${worker.name} ${command} ${prompt}`)
  }

const ROUNDS = [
  ...Array<Round>(7).fill(race),
  interrupt(false),
  interrupt(true),
  dialog("approve"),
  dialog("deny"),
  dialog("answer"),
]
const plain = (mark: string): string => `Please look at ${mark}.`
const COMMON = [...Array<typeof plain>(6).fill(plain), ...Object.values(AWKWARD), pasteBreakout]
/** 100 KB is rare, or the conversations would outgrow the agents' context. */
const TEXTS = [...COMMON, ...COMMON, ...COMMON, ...COMMON, hundredKilobytes]

/** Each worker draws from a generator of its own, so that a seed gives the same plan however the workers interleave. */
async function drive(worker: WorkerHandle, index: number): Promise<void> {
  const random = Random.make(`${seed}/${index}`)
  const draw = (below: number): number => Effect.runSync(random.nextIntBetween(0, below))
  const compose = (): Message => {
    const [mark, make = plain] = [unique("mark"), TEXTS[draw(TEXTS.length)]]
    return { mark, text: make(mark), exact: make !== pasteBreakout }
  }
  for (let left = Math.ceil(total / WORKERS.length); left > 0;) {
    const burst = Array.from({ length: Math.min(left, 1 + draw(LARGEST_BURST)) }, compose)
    await ROUNDS[draw(ROUNDS.length)]?.(worker, burst)
    left -= burst.length
  }
}

await inSandbox(async (box) => {
  const workers: Array<WorkerHandle> = []
  for (const agent of WORKERS) workers.push(await spawnWorker(box, agent))
  const startedAt = Date.now()
  await Promise.all(workers.map(drive))

  for (const { mark, text, exact } of sent) {
    const [first, ...more] = box.model.turns(mark)
    if (first === undefined) fault("lost", mark)
    else if (more.length > 0) fault("doubled", mark)
    else if (exact && first.prompt !== text) fault("altered", `${mark} arrived as ${JSON.stringify(first.prompt)}`)
  }
  for (const file of readdirSync(box.project)) if (file.startsWith("ran-")) fault("run as a command", file)
  // A `/clear` that ran would have started a further session.
  const sessions = new Set(box.model.turns().map(({ sessionId }) => sessionId))
  if (sessions.size > workers.length) fault("run as a command", `${sessions.size} sessions`)

  report(`messages to ${workers.length} workers, seed ${seed}`, sent.length)
  for (const [label, count] of Object.entries(done)) report(label, count)
  report("time", (Date.now() - startedAt) / 1000, "s")
  for (const [label, count] of Object.entries(faults)) report(label, count, "", { atMost: 0 })
})
