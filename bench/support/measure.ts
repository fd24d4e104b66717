import { spawn } from "node:child_process"
import { once } from "node:events"
import { Readable } from "node:stream"
import { text } from "node:stream/consumers"
import { fileURLToPath } from "node:url"
import { median } from "./statistics.ts"

/** A run of Node, or of another program. */
export interface Program {
  /** In place of Node. Its memory isn't measured. */
  readonly executable?: string
  /** Called before each run, outside the measurement. */
  readonly prepare?: () => void
  /** Node's arguments, such as `[MUSTER, "ls"]` or `["-e", "0"]`. */
  readonly args: ReadonlyArray<string>
  /** The whole environment. Default: empty. */
  readonly env?: Readonly<Record<string, string>>
  readonly cwd?: string
}

export interface Measurement {
  readonly wallMs: number
  /** User and system time, with that of the subprocesses that it waited for. */
  readonly cpuMs: number
  /** The peak resident memory of the Node process, in millions of bytes. */
  readonly peakMb: number
  readonly stdout: string
}

const PRELOAD = fileURLToPath(new URL("peakMemory.cjs", import.meta.url))
/** Node can't read a child's CPU time, but the shell can, and its own start-up stays outside the figures. */
const TIMED = 'TIMEFORMAT="%3R %3U %3S"; { time "$@" 2>&4; } 4>&2 2>&3'

/** Runs it once. Throws unless it exits 0. */
export async function measure({ executable, prepare, args, env = {}, cwd }: Program): Promise<Measurement> {
  prepare?.()
  const program = executable === undefined ? [process.execPath, "--require", PRELOAD] : [executable]
  const argv = ["--norc", "-c", TIMED, "bash", ...program, ...args]
  const child = spawn("/bin/bash", argv, { env, cwd, stdio: ["ignore", "pipe", "pipe", "pipe"] })
  const outputs = child.stdio.filter((stream) => stream instanceof Readable).map((stream) => text(stream))
  const [[code], stdout = "", stderr, figures = ""] = await Promise.all([once(child, "close"), ...outputs])
  if (code !== 0) throw new Error(`${program[0]} ${args.join(" ")} exited ${code}: ${stderr}`)
  const [system = NaN, user = NaN, wall = NaN, peakKib = NaN] = figures.trim().split(/\s+/).reverse().map(Number)
  return { wallMs: wall * 1000, cpuMs: (user + system) * 1000, peakMb: (peakKib * 1024) / 1e6, stdout }
}

/**
 * Runs the programs in turn, round after round, so that noise falls on all alike. A first round warms the caches and
 * isn't counted. Gives each one's median times, highest peak and last output, in the order given.
 */
export async function sideBySide<const Programs extends ReadonlyArray<Program>>(
  programs: Programs,
  rounds?: number,
): Promise<{ readonly [Index in keyof Programs]: Measurement }>
export async function sideBySide(programs: ReadonlyArray<Program>, rounds = 9): Promise<ReadonlyArray<Measurement>> {
  const series = programs.map((program) => ({ program, runs: new Array<Measurement>() }))
  for (const program of programs) await measure(program)
  for (let round = 0; round < rounds; round++) {
    for (const { program, runs } of series) runs.push(await measure(program))
  }
  return series.map(({ runs }) => ({
    wallMs: median(runs.map((run) => run.wallMs)),
    cpuMs: median(runs.map((run) => run.cpuMs)),
    peakMb: Math.max(...runs.map((run) => run.peakMb)),
    stdout: runs.at(-1)?.stdout ?? "",
  }))
}
