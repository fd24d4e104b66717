import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { join } from "node:path"
import { eventually } from "./eventually.ts"
import { folderOf } from "./sandbox.ts"
import { handOver, NOBODY } from "./unprivileged.ts"

export const PASSWORD = "s3cret-Pa55"

/** A PostgreSQL server of one's own, on loopback. */
export interface Postgres {
  /** Holds its socket and, with TLS, `server.crt`, which is its own authority and names localhost. */
  readonly folder: string
  readonly port: number
  /** Makes an empty database, and gives its URL, with the password in it. */
  readonly database: () => string
  readonly query: (url: string, sql: string) => string
  /** As in a crash: every connection breaks, and the next `start` recovers. */
  readonly stop: () => Promise<void>
  readonly start: () => Promise<void>
  readonly dispose: () => Promise<void>
}

/** Debian keeps the server's programs off the PATH. */
function programs(): string {
  const debian = "/usr/lib/postgresql"
  const [version] = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : []
  const folder = version === undefined ? folderOf("initdb") : join(debian, version, "bin")
  if (folder === undefined) throw new Error("These tests need PostgreSQL's server: install the package postgresql.")
  return folder
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address() as AddressInfo
  await once(server.close(), "close")
  return port
}

/** The server ends when the pipe to its shell closes, so a test that is killed leaves none behind. */
export const WHILE_PIPE_IS_OPEN = '"$@" & server=$!; read -r _; kill -QUIT $server; wait $server'

/** Writes `stem.crt` and `stem.key`. */
export function makeCertificate(stem: string): void {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${stem}.key`]
  execFileSync("openssl", ["req", "-x509", ...key, "-subj", "/CN=localhost", "-out", `${stem}.crt`], { stdio: "pipe" })
}

export async function startPostgres({ tls = false } = {}): Promise<Postgres> {
  const [bin, root, port] = [programs(), mkdtempSync("/tmp/muster-pg-"), await freePort()]
  // It refuses to run as root.
  const options = { cwd: root, env: { LANG: "C.UTF-8" }, ...(process.getuid?.() === 0 && NOBODY) }
  writeFileSync(`${root}/password`, PASSWORD)
  if (options.uid !== undefined) handOver(root)
  const run = (program: string, ...args: Array<string>): string =>
    execFileSync(join(bin, program), args, { ...options, encoding: "utf8", stdio: "pipe" }).trim()
  run("initdb", "--no-sync", "--username=muster", "--auth=scram-sha-256", "--pwfile=password", "data")
  if (tls) makeCertificate(`${root}/server`)
  if (tls && options.uid !== undefined) handOver(root)

  const urlOf = (name: string): string => `postgres://muster:${PASSWORD}@127.0.0.1:${port}/${name}`
  const query = (url: string, sql: string): string => run("psql", "--no-psqlrc", "-At", "-c", sql, url)
  let stop = async (): Promise<void> => {}
  const start = async (): Promise<void> => {
    const server = [join(bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", `${port}`, "-k", root]
    if (tls) server.push("-l", `--ssl_cert_file=${root}/server.crt`, `--ssl_key_file=${root}/server.key`)
    const shell = spawn("/bin/sh", ["-c", WHILE_PIPE_IS_OPEN, "sh", ...server], {
      ...options,
      stdio: ["pipe", "ignore", "ignore"],
    })
    const exited = once(shell, "exit")
    stop = async () => void (shell.stdin.end(), await exited)
    await eventually(() => query(urlOf("postgres"), "SELECT 1"))
  }
  await start()
  let made = 0
  return {
    folder: root,
    port,
    database: () => (query(urlOf("postgres"), `CREATE DATABASE backlog_${++made}`), urlOf(`backlog_${made}`)),
    query,
    start,
    stop: () => stop(),
    dispose: async () => (await stop(), rmSync(root, { recursive: true, force: true })),
  }
}
