import * as fs from "node:fs"
import { uptime } from "node:os"
import { ProcessError } from "@muster/contracts"
import type { Environment, ProcessInfo } from "@muster/core"
import { ProcessTable } from "@muster/core/system/ProcessTable"
import { Effect, Layer } from "effect"
import { hasCode, reasonOf } from "../systemErrors.ts"
import { sendSignal } from "./children.ts"

/** Any process can end between two reads, and another user's is closed to us. */
const ifVisible = <A>(read: () => A): A | undefined => {
  try {
    return read()
  } catch (cause) {
    if (hasCode(cause, "ENOENT", "ESRCH", "EACCES", "EPERM")) return undefined
    throw cause
  }
}

const attempt = <A>(read: () => A): Effect.Effect<A, ProcessError> =>
  Effect.try({ try: read, catch: (cause) => new ProcessError({ message: `Can't read /proc (${reasonOf(cause)}).` }) })

const textOf = (pid: number, file: string): string =>
  ifVisible(() => fs.readFileSync(`/proc/${pid}/${file}`, "utf8")) ?? ""

const wordsOf = (pid: number, file: string): ReadonlyArray<string> => {
  const text = textOf(pid, file)
  return text === "" ? [] : text.replace(/\0$/, "").split("\0")
}

const linkOf = (pid: number, file: string): string | undefined =>
  ifVisible(() => fs.readlinkSync(`/proc/${pid}/${file}`))

const allPids = (): ReadonlyArray<number> => fs.readdirSync("/proc").map(Number).filter(Number.isInteger)

const openFilesOf = (pid: number): ReadonlyArray<string> =>
  (ifVisible(() => fs.readdirSync(`/proc/${pid}/fd`)) ?? [])
    .flatMap((fd) => linkOf(pid, `fd/${fd}`) ?? [])
    .filter((target) => target.startsWith("/"))

/** USER_HZ is 100 on every architecture that Node runs on. */
const MS_PER_TICK = 10

/** A container may count its uptime from its own start, which would put its processes' in the future. */
const epochOf = (ticksSinceBoot: string | undefined): number | undefined => {
  const ageMs = uptime() * 1000 - Number(ticksSinceBoot) * MS_PER_TICK
  return ageMs > -1000 ? Math.round(Date.now() - ageMs) : undefined
}

/** `NAME=value` words as a record. */
export const parseEnvironment = (words: ReadonlyArray<string>): Environment =>
  Object.fromEntries(
    words.flatMap((word) => {
      const at = word.indexOf("=")
      return at > 0 ? [[word.slice(0, at), word.slice(at + 1)]] : []
    }),
  )

/** Linux. `started` is the start time in clock ticks since boot, field 22 of /proc/PID/stat. */
export const layerProcTable: Layer.Layer<ProcessTable> = Layer.sync(ProcessTable, () => {
  let boot: string | undefined

  const statOf = (pid: number): Omit<ProcessInfo, "argv"> | undefined => {
    const text = textOf(pid, "stat")
    // The name before the fields may itself hold spaces and brackets.
    const fields = text.slice(text.lastIndexOf(")") + 2).split(" ")
    const [state, parent] = fields
    const started = fields[19]
    if (started === undefined || state === "Z" || state === "X") return undefined
    boot ??= fs.readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()
    const cpuMs = fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) * MS_PER_TICK, 0)
    return { identity: { pid, started, boot }, parent: Number(parent), cpuMs }
  }

  return ProcessTable.of({
    identify: (pid) => attempt(() => statOf(pid)?.identity),
    list: attempt(() =>
      allPids().flatMap((pid): ReadonlyArray<ProcessInfo> => {
        const stat = statOf(pid)
        return stat === undefined ? [] : [{ ...stat, argv: wordsOf(pid, "cmdline") }]
      }),
    ),
    variable: (name) =>
      attempt(() => {
        const values = new Map<number, string>()
        for (const pid of allPids()) {
          const word = wordsOf(pid, "environ").find((word) => word.startsWith(`${name}=`))
          if (word !== undefined) values.set(pid, word.slice(name.length + 1))
        }
        return values
      }),
    inspect: (pid) =>
      attempt(() => ({
        cwd: linkOf(pid, "cwd"),
        startedAt: epochOf(statOf(pid)?.identity.started),
        env: parseEnvironment(wordsOf(pid, "environ")),
        openFiles: openFilesOf(pid),
      })),
    holders: (paths) =>
      attempt(() => {
        const reals = paths.map((path) => ifVisible(() => fs.realpathSync.native(path)) ?? "")
        const open = reals.some(Boolean) ? allPids().map((pid) => ({ pid, files: new Set(openFilesOf(pid)) })) : []
        return reals.map((real) => open.filter(({ files }) => files.has(real)).map(({ pid }) => pid))
      }),
    signal: sendSignal,
  })
})
