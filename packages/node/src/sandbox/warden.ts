import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import * as net from "node:net"
import { dirname } from "node:path"
import { bubblewrapArguments, ISOLATION } from "./bubblewrap.ts"
import { plainText } from "./files.ts"
import { copyFolder } from "./folders.ts"
import { exitCodeOf, signalGroup } from "./inside.ts"
import { type Commission, COMMISSION_VARIABLE, type Order, SIGNALS } from "./commission.ts"
import { localPorts, makeProxy, passThrough, proxyVariables } from "./proxy.ts"
import { copyRepository } from "./repository.ts"
import { seatbeltProfile } from "./seatbelt.ts"

/** The warden stands outside one sandbox for as long as its program runs, and passes for that program. */

const [SYNC_MS, TRAFFIC_MS] = [250, 1000]
/** As git's, when it can't go on. */
const FAILED = 128
/** bubblewrap would die of a signal, and take the program with it before that could end well. */
const DEAF = `trap '' INT TERM HUP; exec "$@"`

interface Run {
  readonly commission: Commission
  readonly argv: ReadonlyArray<string>
  readonly env: NodeJS.ProcessEnv
  readonly folder: string
  readonly proxy: (socket: net.Socket) => void
}

const say = (line: string): void => void fs.writeSync(2, `${line}\n`)

const attempt = (what: string, work: () => void): boolean => {
  try {
    work()
    return true
  } catch (cause) {
    say(`muster's sandbox couldn't ${what}: ${cause instanceof Error ? cause.message : String(cause)}`)
    return false
  }
}

/** Gives what is to be told of each of the program's connections. */
const watchTraffic = ({ traffic }: Commission): ((socket: net.Socket) => void) => {
  if (traffic === undefined) return () => {}
  const mark = (): boolean => attempt("note its traffic", () => fs.writeFileSync(traffic, "", { mode: 0o600 }))
  mark()
  const given = new Map<net.Socket, number>()
  const timer = setInterval(() => {
    const hasMoved = [...given].some(([socket, bytes]) => socket.bytesWritten !== bytes)
    for (const socket of given.keys())
      if (socket.destroyed) given.delete(socket)
      else given.set(socket, socket.bytesWritten)
    if (hasMoved && !mark()) clearInterval(timer)
  }, TRAFFIC_MS)
  return (socket) => void given.set(socket, 0)
}

const portOf = (server: net.Server): number => {
  const address = server.address()
  return typeof address === "object" && address !== null ? address.port : 0
}

const onLinux = async ({ commission, argv, env, folder, proxy }: Run): Promise<number> => {
  const homes = commission.folders.map((one, at) => copyFolder(one, `${folder}/${at}`))
  const git = { program: commission.git ?? "git", env: { ...env, ...commission.outside } }
  const repository = commission.repository && copyRepository(commission.repository, folder, git)
  const self = fs.realpathSync(process.argv[1] ?? "")
  const args = bubblewrapArguments(
    { ...commission, read: [...commission.read, dirname(self), process.execPath] },
    {
      cwd: process.cwd(),
      env,
      tmp: `${folder}/tmp`,
      mounts: [...homes, ...(repository ? [repository] : [])].flatMap(({ mounts }) => mounts),
    },
  )
  const child = spawn("/bin/sh", ["-c", DEAF, "sh", commission.tool, ...args, process.execPath, self, "--inside"], {
    env,
    stdio: ["inherit", "inherit", "inherit", "ipc"],
    detached: true,
  })
  // One that has ended hears nothing, and its exit code says why.
  const tell = (order: Order): void => void child.send(order, () => {})
  const watch = watchTraffic(commission)
  const take = ({ port }: { readonly port: number }, server: unknown): void => {
    if (!(server instanceof net.Server)) return
    Object.assign(server, { allowHalfOpen: true }).on(
      "connection",
      port === 0 ? proxy : passThrough(commission.hosts, port),
    )
    server.on("connection", watch)
    if (port !== 0) return
    // From here on the other half is in the program's hands.
    child.off("message", take)
    tell({
      kind: "start",
      argv,
      env: { ...commission.inside, ...proxyVariables(portOf(server)) },
      last: repository?.last,
    })
  }
  child.on("message", take)
  tell({ kind: "open", ports: localPorts(commission.hosts) })
  for (const signal of SIGNALS) process.on(signal, () => tell({ kind: "signal", signal }))

  const sync = (): boolean => attempt("keep the login in step", () => homes.forEach((home) => home.sync()))
  const timer = setInterval(() => sync() || clearInterval(timer), SYNC_MS)
  const code = await exitCodeOf(child)
  sync()
  return attempt("keep what git did", () => repository?.takeIn()) ? code : FAILED
}

const onMacOs = async ({ commission, argv, env, folder, proxy }: Run): Promise<number> => {
  const server = net.createServer({ allowHalfOpen: true }, proxy).listen(0, "127.0.0.1")
  await once(server.on("connection", watchTraffic(commission)), "listening")
  const own = env.MUSTER_PORT ? Array.from({ length: 10 }, (_, at) => Number(env.MUSTER_PORT) + at) : []
  const branch = /^ref: (.+)/.exec(plainText(`${commission.repository?.own}/HEAD`) ?? "")?.[1] ?? ""
  const tmp = `${folder}/tmp`
  const profile = seatbeltProfile(commission, {
    tmp,
    ports: [portOf(server), ...localPorts(commission.hosts), ...own],
    branch,
  })
  // A variable that names /tmp means the sandbox's own, which here has another path.
  const tmpVariables = Object.keys(env).flatMap((name) => (env[name] === "/tmp" ? [[name, tmp]] : []))
  const child = spawn(commission.tool, ["-p", profile, ...argv], {
    env: {
      ...env,
      ...commission.inside,
      ...proxyVariables(portOf(server)),
      TMPDIR: tmp,
      ...Object.fromEntries(tmpVariables),
    },
    stdio: "inherit",
    detached: true,
  })
  for (const signal of SIGNALS) process.on(signal, () => signalGroup(child, signal))
  return exitCodeOf(child)
}

/** bubblewrap stays for as long as anything lingers, with the folder among its arguments. */
const isInUse = (folder: string): boolean =>
  process.platform === "linux" &&
  fs.readdirSync("/proc").some((pid) => {
    try {
      return /^\d/.test(pid) && fs.readFileSync(`/proc/${pid}/cmdline`).includes(`\0${folder}/tmp\0`)
    } catch {
      return false
    }
  })

/**
 * One that is in use is left to a later warden. A program could lead `fs.rmSync` elsewhere by a link, but not `rm`. A
 * folder that was made read-only is opened from inside a sandbox, for the same reason.
 */
const remove = ({ tool, lingers }: Commission, folder: string, isOwn: boolean): void => {
  if ((lingers || !isOwn) && isInUse(folder)) return
  const isGone = (): boolean => spawnSync("/bin/sh", ["-c", `command -p rm -rf "$0"`, folder]).status === 0
  if (isGone() || process.platform === "darwin") return
  spawnSync(tool, [...ISOLATION, "--bind", folder, folder, "chmod", "-R", "u+rwX", folder])
  isGone()
}

const isAlive = (pid: number): boolean => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

/** Each warden's folder starts with its pid. One that was killed has left its own. */
const makeFolder = (commission: Commission): string => {
  const { workspace } = commission
  fs.mkdirSync(workspace, { recursive: true, mode: 0o700 })
  for (const name of fs.readdirSync(workspace))
    if (!isAlive(parseInt(name))) remove(commission, `${fs.realpathSync(workspace)}/${name}`, false)
  const folder = fs.realpathSync(fs.mkdtempSync(`${workspace}/${process.pid}-`))
  fs.mkdirSync(`${folder}/tmp`)
  return folder
}

export const runWarden = async (argv: ReadonlyArray<string>): Promise<never> => {
  const { [COMMISSION_VARIABLE]: text = "", ...env } = process.env
  const commission: Commission = JSON.parse(text)
  const { log } = commission
  const proxy = makeProxy(commission.hosts, commission.outside, (line) =>
    attempt("note a refusal", () => (log ? fs.appendFileSync(log, `${line}\n`, { mode: 0o600 }) : say(line))),
  )
  const folder = makeFolder(commission)
  const run = process.platform === "darwin" ? onMacOs : onLinux
  const code = await run({ commission, argv, env, folder, proxy }).catch(({ message }: Error) => {
    say(`muster's sandbox couldn't start: ${message}`)
    return FAILED
  })
  remove(commission, folder, true)
  return process.exit(code)
}
