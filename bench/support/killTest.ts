import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { EventLog, layerEventLog } from "@muster/core"
import { parseJson } from "@muster/core/system/lines"
import { layerBase, layerFileLock } from "@muster/node"
import { Effect, Fiber, Layer, Random, Stream } from "effect"
import { build } from "tsdown"

export interface KillResult {
  readonly acknowledged: number
  readonly rotations: number
  readonly tornLines: number
  /** Acknowledged events that the log lacks, or holds under another seq. */
  readonly lost: number
  readonly repeated: number
  /** Places where seq doesn't rise. */
  readonly disordered: number
  /** Events of the log that a follower, running throughout, missed or got twice. */
  readonly followerFaults: number
}

const WRITERS = 8
/** A writer is killed up to so long after its last counted event. All of them together stay under the archives' cap. */
const LIFE = { events: 30, ms: 5 }

/** One bundle starts several times as fast as the sources do, which a thousand starts need. */
async function bundleAppender(folder: string): Promise<string> {
  mkdirSync(folder)
  symlinkSync(fileURLToPath(new URL("../../node_modules", import.meta.url)), join(folder, "node_modules"))
  await build({
    config: false,
    entry: fileURLToPath(new URL("appender.ts", import.meta.url)),
    outDir: join(folder, "dist"),
    platform: "node",
    minify: true,
    dts: false,
    logLevel: "warn",
    deps: { alwaysBundle: [/^effect/, /^@effect\//], onlyBundle: false },
  })
  return join(folder, "dist/appender.mjs")
}

/** Eight processes append, and each is sent SIGKILL at a seeded moment, then replaced. */
export async function killTest(kills: number, seed: number): Promise<KillResult> {
  const root = mkdtempSync(join(tmpdir(), "muster-kills-"))
  const home = join(root, "home")
  const layer = Layer.provide(layerEventLog, [layerBase({ home }), layerFileLock])
  const random = Random.make(seed)
  const acknowledged = new Map<string, number>()
  const followed: Array<number> = []
  const follower = Effect.runFork(
    Stream.unwrap(Effect.map(EventLog, (log) => log.follow({ after: 0 }))).pipe(
      Stream.takeUntil(({ type }) => type === "end"),
      Stream.runForEach(({ seq }) => Effect.sync(() => followed.push(seq))),
      Effect.provide(layer),
    ),
  )
  try {
    const appender = await bundleAppender(join(root, "bundle"))
    let started = 0
    const writeAndDie = async (): Promise<void> => {
      while (started < kills) {
        let eventsLeft = Effect.runSync(random.nextIntBetween(1, LIFE.events))
        const lastMs = Effect.runSync(random.nextRange(0, LIFE.ms))
        const env = { HOME: root, MUSTER_HOME: home }
        const child = spawn(process.execPath, [appender, `w${started++}`], {
          env,
          stdio: ["ignore", "pipe", "inherit"],
        })
        createInterface(child.stdout).on("line", (line) => {
          const [name = "", seq] = line.split(" ")
          acknowledged.set(name, Number(seq))
          if (--eventsLeft === 0) setTimeout(() => child.kill("SIGKILL"), lastMs)
        })
        const [code, signal] = await once(child, "close")
        if (signal !== "SIGKILL") throw new Error(`An appender exited ${code} by itself.`)
      }
    }
    await Promise.all(Array.from({ length: WRITERS }, writeAndDie))
    const end = Effect.flatMap(EventLog, (log) => log.append([{ type: "end", worker_id: null, data: {} }]))
    await Effect.runPromise(Effect.zipRight(Effect.provide(end, layer), Fiber.join(follower)))
    return check(home, acknowledged, followed)
  } finally {
    await Effect.runPromise(Fiber.interrupt(follower))
    rmSync(root, { recursive: true, force: true })
  }
}

/** Reads the files plainly, so that no fault in the log's own reader can hide one in its writer. */
function check(home: string, acknowledged: ReadonlyMap<string, number>, followed: ReadonlyArray<number>): KillResult {
  const order = (name: string): string => name.replace(/(-\d\d)\.jsonl$/, "$1.0.jsonl")
  const archives = readdirSync(home)
    .filter((name) => /^events\.\d.*\.jsonl$/.test(name))
    .sort((a, b) => order(a).localeCompare(order(b), "en", { numeric: true }))
  const lines = [...archives, "events.jsonl"].flatMap((name) =>
    readFileSync(join(home, name), "utf8").split("\n").filter(Boolean),
  )
  const events = lines
    .filter((line) => parseJson(line) !== undefined)
    .map((line): { seq: number; type: string; data: { name?: string } } => JSON.parse(line))
  const named = events.flatMap(({ seq, data }) => (data.name === undefined ? [] : [[data.name, seq] as const]))
  const logged = new Map(named)
  const expected = events.slice(0, events.findIndex(({ type }) => type === "end") + 1)
  return {
    acknowledged: acknowledged.size,
    rotations: archives.length,
    tornLines: lines.length - events.length,
    lost: [...acknowledged].filter(([name, seq]) => logged.get(name) !== seq).length,
    repeated: named.length - logged.size,
    disordered: events.filter(({ seq }, at) => seq <= (events[at - 1]?.seq ?? 0)).length,
    followerFaults: expected.filter(({ seq }, at) => followed[at] !== seq).length,
  }
}
