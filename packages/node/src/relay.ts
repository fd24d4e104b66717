import { spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { Writable } from "node:stream"
import { MAX_LINE_BYTES } from "@muster/core/system/lines"
import { type Assignment, relayFilesIn } from "@muster/core/workers/runtimes/protocol/files"
import { Relay } from "@muster/core/workers/runtimes/protocol/Relay"
import { endOf } from "@muster/core/workers/runtimes/WorkerRuntime"

/**
 * Leaves a watcher in the agent's process group, which ends the group if the relay is killed. It also keeps the
 * group's id from being given to another.
 *
 * The agent's input comes by descriptor 4, as Node closes a child's standard input when the child dies. Behind a killed
 * wrapper, Copilot CLI 1.0 would then give its request up and end the turn, as if nothing had happened.
 */
const WATCHED = `(trap '' TERM; read _ <&3; kill 0; sleep 2; kill -9 0) </dev/null >/dev/null 2>&1 4<&- & exec "$@" <&4 3<&- 4<&-`
const GRACE_MS = 2000
/** What the agent left running may hold its output open for good. */
const DRAIN_MS = 200
/** Some file systems raise no events. */
const LOOK_MS = 1000
const STDERR_BYTES = 4096
const PRIVATE = { mode: 0o600 }

const tailOf = (path: string): string => {
  const buffer = Buffer.alloc(STDERR_BYTES)
  const from = Math.max(0, fs.statSync(path).size - STDERR_BYTES)
  return endOf(buffer.toString("utf8", 0, fs.readSync(fs.openSync(path, "r"), buffer, { position: from })))
}

/** An agent's id can hold anything, and some agents count from 1 in each process. */
const createTranscript = (folder: string, session: string): string => {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  const stem = `${folder}/${session.replace(/[^\w-]/g, "_").slice(0, 200)}`
  const path = `${stem}${fs.existsSync(`${stem}.jsonl`) ? `-${randomBytes(4).toString("hex")}` : ""}.jsonl`
  fs.writeFileSync(path, "", { ...PRIVATE, flag: "wx" })
  return path
}

/** Runs the job in a worker's relay folder, until its agent is gone. */
export const runRelay = (folder: string): void => {
  const files = relayFilesIn(folder)
  const job: Assignment = JSON.parse(fs.readFileSync(files.job, "utf8"))
  const agent = spawn("/bin/sh", ["-c", WATCHED, "sh", ...job.argv], {
    stdio: ["ignore", "pipe", "inherit", "pipe", "pipe"],
    detached: true,
  })
  const input = agent.stdio[4] instanceof Writable ? agent.stdio[4] : undefined
  const signal = (name: NodeJS.Signals): void => {
    try {
      if (agent.pid !== undefined) process.kill(-agent.pid, name)
    } catch {
      // The whole group has gone already.
    }
  }
  // An agent that stops reading has exited, or will be found silent.
  input?.on("error", () => {})

  const relay = new Relay(job, JSON.parse(fs.readFileSync(files.status, "utf8")), {
    write: (line) => input?.write(`${line}\n`),
    save: (status) => {
      fs.writeFileSync(`${files.status}.tmp`, JSON.stringify(status), PRIVATE)
      fs.renameSync(`${files.status}.tmp`, files.status)
    },
    create: createTranscript,
    append: (path, line) => fs.appendFileSync(path, `${line}\n`, PRIVATE),
    stop: (gently) => {
      input?.end()
      setTimeout(signal, gently ? GRACE_MS : 0, "SIGTERM")
      setTimeout(signal, gently ? 2 * GRACE_MS : GRACE_MS, "SIGKILL")
    },
    now: Date.now,
    after: (ms, then) => {
      const timer = setTimeout(then, ms)
      return () => clearTimeout(timer)
    },
  })

  let rest = ""
  agent.stdout?.setEncoding("utf8").on("data", (text: string) => {
    const [first = "", ...others] = text.split("\n")
    const lines = [rest + first, ...others]
    rest = lines.pop() ?? ""
    for (const line of lines) relay.receive(line)
    if (rest.length <= MAX_LINE_BYTES) return
    rest = ""
    relay.fail(`printed a line of more than ${MAX_LINE_BYTES / 2 ** 20} MB.`)
  })

  agent.once("exit", (code, killedBy) => {
    const finish = (): void => {
      signal("SIGKILL")
      relay.receive(rest)
      relay.exited(killedBy ? `was ended by ${killedBy}` : `exited with code ${code}`, tailOf(files.stderr))
      process.exit()
    }
    if (agent.stdout?.readableEnded) return finish()
    agent.stdout?.once("end", finish)
    setTimeout(() => setImmediate(finish), DRAIN_MS)
  })

  const takeOrders = (): void => {
    if (!fs.existsSync(files.orders)) return relay.fail("has lost its worker.")
    for (const name of fs.readdirSync(files.orders).sort()) {
      const path = `${files.orders}/${name}`
      if (name.endsWith(".json") && relay.take(JSON.parse(fs.readFileSync(path, "utf8")))) fs.rmSync(path)
    }
  }
  try {
    fs.watch(files.orders, takeOrders).on("error", () => {})
  } catch {
    // With no watch to spare, the looks below find the orders.
  }
  setInterval(takeOrders, LOOK_MS)
  takeOrders()
  process.on("SIGTERM", () => relay.fail("was told to end."))
}
