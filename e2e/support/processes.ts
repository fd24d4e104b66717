import {
  type ChildProcessWithoutNullStreams,
  execFileSync,
  spawn,
  spawnSync,
  type SpawnOptionsWithoutStdio,
} from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { eventually } from "./eventually.ts"

export interface Result {
  /** Null if a signal ended it. */
  readonly code: number | null
  readonly stdout: string
  readonly stderr: string
  /** stdout, parsed when it is read. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests assert on the shape
  readonly json: any
}

export interface Running {
  readonly child: ChildProcessWithoutNullStreams
  /** What it has printed so far. */
  readonly stdout: () => string
  readonly stderr: () => string
  readonly exited: Promise<Result>
  /** Signals it (SIGTERM by default) and waits for its end. */
  readonly stop: (signal?: NodeJS.Signals) => Promise<Result>
}

export function start([program = "", ...args]: ReadonlyArray<string>, options: SpawnOptionsWithoutStdio): Running {
  const child = spawn(program, args, options)
  let stdout = ""
  let stderr = ""
  child.stdout.setEncoding("utf8").on("data", (chunk) => (stdout += chunk))
  child.stderr.setEncoding("utf8").on("data", (chunk) => (stderr += chunk))
  const exited = new Promise<Result>((resolve, reject) => {
    child.on("error", reject)
    // A program may refuse its input and exit without reading the rest.
    child.stdin.on("error", (error: NodeJS.ErrnoException) => error.code === "EPIPE" || reject(error))
    child.on("close", (code) => resolve(resultOf(code, stdout, stderr)))
  })
  const stop = (signal?: NodeJS.Signals): Promise<Result> => {
    child.kill(signal)
    return exited
  }
  return { child, stdout: () => stdout, stderr: () => stderr, exited, stop }
}

function resultOf(code: number | null, stdout: string, stderr: string): Result {
  const parse = (): unknown => {
    try {
      return JSON.parse(stdout)
    } catch (cause) {
      throw new Error(`Expected JSON, but it exited ${code} with:\n${stdout}\n${stderr}`, { cause })
    }
  }
  // Not enumerable, so that printing or comparing a result parses nothing.
  return Object.defineProperty({ code, stdout, stderr, json: null }, "json", { get: parse, enumerable: false })
}

/** The live processes whose environment has this `NAME=value`. */
export function processesWith(variable: string): Array<number> {
  if (process.platform !== "linux") {
    const lines = execFileSync("ps", ["axeww", "-o", "pid=,command="], { encoding: "utf8", maxBuffer: 2 ** 28 })
    return lines.split("\n").flatMap((line) => (line.split(" ").includes(variable) ? [parseInt(line)] : []))
  }
  const has = (pid: number): boolean => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(variable)
    } catch {
      return false // It has gone, or is another user's.
    }
  }
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > 0 && has(pid))
}

/** Kills, by id, every process that has this `NAME=value`, and resolves when none is left. */
export async function killProcessesWith(variable: string): Promise<void> {
  await eventually(() => {
    const pids = processesWith(variable)
    for (const pid of pids) process.kill(pid, "SIGKILL")
    return pids.length === 0
  })
}

/** False for a zombie too, which lingers in a container whose first process reaps nothing. */
export function isRunning(pid: number): boolean {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout)
}
