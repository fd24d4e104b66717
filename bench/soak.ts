// Real workers take seeded messages (`--messages=N`, `--seed=N`, `--jobs=N`) in bursts that race one another and queue
// behind interrupts, dialogs and crashes. The seed also gives each worker its settings and pane size. What the model
// received is the judge. `--worker=N` repeats one worker of a run alone.
import { readdirSync } from "node:fs"
import type { LogEvent } from "@muster/contracts"
import { Workers } from "@muster/core"
import { layerControl } from "@muster/node/control"
import { layerBase, layerProcessLauncher, layerTmux } from "@muster/node"
import { Effect, Layer, ManagedRuntime, Random } from "effect"
import { AWKWARD, hundredKilobytes, pasteBreakout } from "../e2e/support/awkward.ts"
import { inSandbox, type Sandbox, unique } from "../e2e/support/index.ts"
import { numberOption, report } from "./support/index.ts"
import { HEADLESS_ROUNDS, TERMINAL_ROUNDS } from "./support/soak/rounds.ts"
import { type Draw, drawSetup, pick, WRAPPER } from "./support/soak/setups.ts"
import {
  type Call,
  done,
  drawsCommandLine,
  fault,
  faults,
  type Message,
  PATIENCE,
  sent,
  Subject,
} from "./support/soak/Subject.ts"

const total = numberOption("messages", 600)
const seed = numberOption("seed", 1)
const jobs = numberOption("jobs", 4)
const only = numberOption("worker", 0)
/** A turn costs more the longer its conversation is, and more workers try more settings. */
const MESSAGES_EACH = 20
const LARGEST_BURST = 4

const plain = (mark: string): string => `Please look at ${mark}.`
const COMMON = [...Array<typeof plain>(6).fill(plain), ...Object.values(AWKWARD), pasteBreakout]
/** 100 KB is rare, or the conversations would outgrow the agents' context. */
const TEXTS = [hundredKilobytes, ...COMMON, ...COMMON, ...COMMON, ...COMMON] as const

function drawMessage(draw: Draw): Message {
  const [mark, make] = [unique("mark"), pick(draw, TEXTS)]
  return { mark, text: make(mark), exact: make !== pasteBreakout, byCommandLine: drawsCommandLine(draw) }
}

/** Each worker draws from a generator of its own, so that a seed gives the same plan however the workers interleave. */
async function soak(box: Sandbox, call: Call, number: number): Promise<void> {
  const random = Random.make(`${seed}/${number}`)
  const draw: Draw = (below) => Effect.runSync(random.nextIntBetween(0, below))
  const [agent, name] = [number % 2 === 0 ? "codex" : "claude", `worker-${number}`] as const
  const { request, description } = drawSetup(box, draw, agent, name)
  const worker = new Subject(box, call, name, `${agent}, ${description}`)
  done.workers++
  try {
    await call((workers) => workers.spawn(request, PATIENCE))
    while (worker.marks.length < MESSAGES_EACH) {
      const burst = Array.from({ length: 1 + draw(LARGEST_BURST) }, () => drawMessage(draw))
      await pick(draw, request.headless ? HEADLESS_ROUNDS : TERMINAL_ROUNDS)(worker, burst)
    }
    // A `/clear` that ran would have started a further session.
    const { sessionId } = await worker.get()
    const strays = worker.marks.filter((mark) => box.model.turns(mark).some((turn) => turn.sessionId !== sessionId))
    if (strays.length > 0) worker.fault("sent to another conversation", strays.join(" "))
  } catch (error) {
    const screen = await call((workers) => workers.screen(name)).catch(() => "")
    const events: Array<LogEvent> = (await box.muster("events", "--json")).json?.events ?? []
    const latest = events
      .filter(({ data }) => data.name === name)
      .map(({ type }) => type)
      .slice(-8)
    worker.fault(
      "rounds that failed",
      `${error instanceof Error ? error.stack?.split("\n", 6).join("\n") : error}\nAfter ${worker.marks.length} messages, and ${latest.join(", ")}\n${screen}`,
    )
  }
  await call((workers) => Effect.ignore(workers.close(name, { force: true })))
  // The model keeps every request, and those of a long run would fill the memory.
  for (const seen of box.model.requests) Object.assign(seen, { body: "", system: "", history: [] })
}

function judgeArrivals(box: Sandbox): void {
  for (const { mark, text, exact } of sent) {
    const [first, ...more] = box.model.turns(mark)
    if (first === undefined) fault("lost", mark)
    else if (more.length > 0) fault("doubled", mark)
    else if (exact && first.prompt !== text) fault("altered", `${mark} arrived as ${JSON.stringify(first.prompt)}`)
  }
  for (const file of readdirSync(box.project)) if (file.startsWith("ran-")) fault("run as a command", file)
}

await inSandbox(
  async (box) => {
    box.write(`${box.bin}/in-pane`, WRAPPER, 0o755)
    // The library runs in this process, which must know no more of the machine than the sandbox's own processes do.
    for (const name of Object.keys(process.env)) Reflect.deleteProperty(process.env, name)
    Object.assign(process.env, box.env)
    const terminal = layerTmux.pipe(Layer.provide(layerProcessLauncher), Layer.provide(layerBase()))
    const runtime = ManagedRuntime.make(layerControl({ terminal }))
    const call: Call = (use) => runtime.runPromise(Effect.flatMap(Workers, use))

    const startedAt = Date.now()
    const waiting = only > 0 ? [only] : Array.from({ length: Math.ceil(total / MESSAGES_EACH) }, (_, at) => at + 1)
    const queue = waiting.values()
    const job = async (): Promise<void> => {
      for (const number of queue) await soak(box, call, number)
    }
    await Promise.all(Array.from({ length: jobs }, job))
    await runtime.dispose()
    judgeArrivals(box)

    report(`messages, seed ${seed}`, sent.length)
    for (const [label, count] of Object.entries(done)) report(label, count)
    report("time", (Date.now() - startedAt) / 1000, "s")
    for (const [label, count] of Object.entries(faults)) report(label, count, "", { atMost: 0 })
  },
  { config: { commands: { claude: "in-pane claude", codex: "in-pane codex" } } },
)
