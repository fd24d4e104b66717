import * as fs from "node:fs"
import type { Confinement } from "@muster/core"
import { realOf } from "./files.ts"

/** The file system as a contained program sees it on Linux. */

export interface Mount {
  readonly path: string
  readonly args: ReadonlyArray<string>
}

export const writable = (from: string, path: string = from): Mount => ({ path, args: ["--bind-try", from, path] })
export const readOnly = (from: string, path: string = from): Mount => ({ path, args: ["--ro-bind-try", from, path] })
const empty = (path: string): Mount => ({ path, args: ["--tmpfs", path] })
const blank = (path: string): Mount => ({ path, args: ["--dev-bind", "/dev/null", path] })

/** Root keeps its powers inside unless they are dropped. A session of its own keeps it from typing into a terminal. */
export const ISOLATION: ReadonlyArray<string> = [
  ...["--unshare-all", "--cap-drop", "ALL", "--new-session"],
  ...["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"],
]

const isWithin = (path: string, folder: string): boolean => `${path}/`.startsWith(`${folder}/`)
const existing = (paths: ReadonlyArray<string>): Array<string> => [...new Set(paths.flatMap((it) => realOf(it) ?? []))]

/** A read-only mount doesn't keep anyone from connecting to a socket, and tmux or Docker would run anything. */
const socketsOfHost = (): ReadonlyArray<string> =>
  existing([...new Set(fs.readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.+$/gm))]).filter((path) =>
    fs.statSync(path, { throwIfNoEntry: false })?.isSocket(),
  )

/** A home, a repository or a program may lie in a folder that is emptied. In /tmp, what lies beside it may belong to it. */
const keptInSight = (path: string): ReadonlyArray<Mount> => {
  const real = realOf(path)
  if (real === undefined) return []
  const [top] = /^(\/var)?\/tmp\/[^/]+/.exec(real) ?? []
  const link = path.startsWith("/run/") && !real.startsWith("/run/") ? [{ path, args: ["--symlink", real, path] }] : []
  return [...link, ...(top ? [readOnly(top)] : real.startsWith("/run/") ? [readOnly(real)] : [])]
}

/** Each entry takes a mount, and past so many those take too long. */
const MOST_IN_HOME = 500

/** Tools such as nyc make a folder in the home. That goes to memory, and what the home has stays read-only. */
const spareHome = (home: string): ReadonlyArray<Mount> => {
  const entries = fs.readdirSync(home, { withFileTypes: true })
  if (entries.length > MOST_IN_HOME) return []
  const mountOf = (entry: fs.Dirent, path: string): ReadonlyArray<Mount> => {
    if (entry.isSymbolicLink()) return [{ path, args: ["--symlink", fs.readlinkSync(path), path] }]
    // A mount whose server is gone doesn't exist, by this test.
    return (entry.isFile() || entry.isDirectory()) && fs.existsSync(path) ? [readOnly(path)] : []
  }
  return [empty(home), ...entries.flatMap((entry) => mountOf(entry, `${home}/${entry.name}`))]
}

interface Surroundings {
  readonly cwd: string
  readonly env: NodeJS.ProcessEnv
  /** The folder that becomes /tmp. Without one, that is in memory, and nothing can be made in the home. */
  readonly tmp?: string
  readonly mounts?: ReadonlyArray<Mount>
}

/** bubblewrap's arguments, up to the program. */
export const bubblewrapArguments = (
  { write, read, hidden, lingers }: Confinement,
  { cwd, env, tmp, mounts = [] }: Surroundings,
): ReadonlyArray<string> => {
  const [written, shown] = [existing(write), existing(read)]
  const emptied = existing(["/tmp", "/var/tmp", "/run"])
  const tmux = `${env.TMUX_TMPDIR ?? "/tmp"}/tmux-${process.getuid?.()}`
  const unseen = existing([...hidden, tmux]).filter((path) => !written.includes(path) && !shown.includes(path))
  const folders = unseen.filter((path) => fs.statSync(path).isDirectory())
  const needed = [env.HOME ?? "/", ...(env.PATH ?? "").split(":").filter((it) => it.startsWith("/")), ...read]
  const [home = "/"] = existing([env.HOME ?? "/"])
  const hasSpareHome =
    tmp !== undefined &&
    !["/", ...emptied, ...shown].includes(home) &&
    ![...written, ...unseen].some((path) => isWithin(home, path))
  const all = [
    ...emptied.map((path) => (tmp && path === "/tmp" ? writable(tmp, path) : empty(path))),
    ...new Map(needed.flatMap(keptInSight).map((mount) => [mount.path, mount])).values(),
    ...(hasSpareHome ? spareHome(home) : []),
    ...unseen.map((path) => (folders.includes(path) ? empty(path) : blank(path))),
    ...shown.map((path) => readOnly(path)),
    ...written.map((path) => writable(path)),
    ...mounts,
  ].sort((a, b) => a.path.split("/").length - b.path.split("/").length)
  // What shows at a path is the last mount above it.
  const isInSight = (path: string): boolean => {
    const [, from, to] = all.findLast((mount) => isWithin(path, mount.path))?.args ?? []
    return from === to
  }
  const sealed = folders.filter((path) => all.findLast((mount) => mount.path === path)?.args[0] === "--tmpfs")
  return [
    ...ISOLATION,
    ...(lingers ? [] : ["--die-with-parent"]),
    ...[...all, ...socketsOfHost().filter(isInSight).map(blank)].flatMap(({ args }) => args),
    ...sealed.flatMap((path) => ["--remount-ro", path]),
    ...["--setenv", "TMPDIR", "/tmp", "--chdir", realOf(cwd) ?? cwd, "--"],
  ]
}
