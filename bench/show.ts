// `show --last 20` of a 500 MB transcript beside JSON.parse of its lines, and how soon `--follow` prints an append.
// Then the memory of a server that sends the whole conversation, which is read from Linux's /proc.
import { spawn } from "node:child_process"
import { appendFileSync, readFileSync } from "node:fs"
import { basename } from "node:path"
import { createInterface } from "node:readline"
import { setTimeout as pause } from "node:timers/promises"
import { baseline, musterIn } from "./support/history.ts"
import { writeClaude } from "./support/home/claude.ts"
import { measure, p95, report, reportMeasurement, sideBySide } from "./support/index.ts"
import { emptyWorld } from "./support/makeHome.ts"

const world = emptyWorld()
// This version gets no subagents, so that all of the bytes land in one.
const path = writeClaude(world, "/code/shop", Date.UTC(2026, 0, 1), 500e6, { version: "2.0.55" })
const last = musterIn(world.home, "show", path, "--last", "20", "--json")

const [parse, show] = await sideBySide([baseline("parse", path), last], 7)
reportMeasurement("JSON.parse of each line", parse)
reportMeasurement("show --last 20", show)
report("show / JSON.parse", show.wallMs / parse.wallMs, "×", { atMost: 1.2 })
report("show's memory", show.peakMb, "MB", { atMost: 200 })

const whole = writeClaude(world, "/code/shop", Date.UTC(2026, 0, 1), 300e6, { version: "2.0.55" })
const all = await measure(musterIn(world.home, "show", whole, "--json"))
report("show --json of 300 MB, its memory", all.peakMb, "MB", { atMost: 250 })

const follower = spawn(process.execPath, [...last.args, "--follow"], {
  env: last.env,
  stdio: ["ignore", "pipe", "inherit"],
})
const updates = createInterface(follower.stdout)[Symbol.asyncIterator]()
await updates.next()
const delays: Array<number> = []
for (let round = 0; round < 100; round++) {
  await pause(world.dice.int(5, 40))
  const start = performance.now()
  appendFileSync(path, `${JSON.stringify({ type: "user", message: { content: `Prompt ${round}` } })}\n`)
  await updates.next()
  delays.push(performance.now() - start)
}
follower.kill()
report("a followed append arrives, p95", p95(delays), "ms", { atMost: 100 })

const server = spawn(process.execPath, musterIn(world.home, "serve", "--port", "0", "--no-open", "--json").args, {
  env: last.env,
  stdio: ["ignore", "pipe", "inherit"],
})
try {
  const url = new URL(JSON.parse((await createInterface(server.stdout)[Symbol.asyncIterator]().next()).value).url)
  const token = readFileSync(`${last.env?.MUSTER_HOME ?? `${world.home}/.muster`}/token`, "utf8").trim()
  const reply = await fetch(`${url.origin}/api/sessions/${basename(path, ".jsonl")}/conversation`, {
    headers: { authorization: `Bearer ${token}` },
  })
  if (!reply.ok) throw new Error(await reply.text())
  let bytes = 0
  await reply.body?.pipeTo(new WritableStream({ write: (chunk) => void (bytes += chunk.length) }))
  report("the whole conversation over HTTP", bytes / 1e6, "MB")
  const peakKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))?.[1]
  report("the server's memory, at its peak", Number(peakKb) / 1000, "MB", { atMost: 300 })
} finally {
  server.kill()
}
