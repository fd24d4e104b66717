import { Effect, Predicate } from "effect"
import { Socket } from "node:net"
import pg from "pg"
import { hasCode, reasonOf } from "../../systemErrors.ts"
import type { Address, Server } from "./address.ts"
import { type Account, passwordFor, tlsOptions } from "./credentials.ts"

const CONNECT_SECONDS = 5
/** Past the time that the largest `add` takes. A link that drops packets says nothing, so silence has to end it. */
const SILENCE_MS = 30_000

/** SQLSTATEs: a lost connection, a deadlock, a lack of resources, a lock, a server that starts or stops, its disk. */
const PASSING = /^(08|40|53|55P03|57|58030)/
/** The socket of a server that is down is missing, and a machine that is offline finds no name. */
const UNREACHABLE = /^E(CONN|NET|HOST|AI_|PIPE|TIMEDOUT|NOTFOUND|ADDR|AGAIN|MFILE)/

export const NO_DATABASE = "3D000"

export interface Fault {
  readonly reason: string
  readonly isPassing: boolean
  /** A SQLSTATE, or one of Node's codes. */
  readonly code: string | undefined
}

export interface Connection {
  readonly query: (sql: string, values?: ReadonlyArray<unknown>) => Effect.Effect<Array<Array<unknown>>, Fault>
  readonly isOpen: () => boolean
  readonly close: Effect.Effect<void>
}

const faultOf = (error: unknown, socket: Socket): Fault => {
  if (error instanceof AggregateError) return faultOf(error.errors[0], socket)
  const code = Predicate.hasProperty(error, "code") ? String(error.code) : undefined
  const isDown = hasCode(error, "ENOENT") && Predicate.hasProperty(error, "address")
  // The driver's own errors have no code. It has either lost the connection, or refused one that is still there.
  const isPassing = code === undefined ? socket.destroyed : isDown || PASSING.test(code) || UNREACHABLE.test(code)
  return { reason: reasonOf(error), isPassing, code }
}

const connectOnce = Effect.fnUntraced(function* (address: Address, server: Server, account: Account, isTls: boolean) {
  const { database, user, parameters } = address
  const socket = new Socket().setTimeout(SILENCE_MS)
  socket.on("timeout", () => socket.destroy(new Error(`no answer in ${SILENCE_MS / 1000} s`)))
  const cut = Effect.sync(() => void socket.destroy())
  const attempt = <A>(body: () => Promise<A>): Effect.Effect<A, Fault> =>
    Effect.onInterrupt(Effect.tryPromise({ try: body, catch: (error) => faultOf(error, socket) }), () => cut)

  let isBound = false
  const checkBinding = (): void => {
    if (parameters.channel_binding === "require" && !isBound) throw new Error("it offers no channel binding")
  }
  const start = async (): Promise<pg.Client> => {
    const client = new pg.Client({
      ...server,
      database,
      user,
      password: () => {
        checkBinding()
        return passwordFor(address, server, account)
      },
      ssl: isTls && tlsOptions(address, account),
      enableChannelBinding: isTls && parameters.channel_binding !== "disable",
      options: parameters.options,
      application_name: parameters.application_name ?? "muster",
      connectionTimeoutMillis: (Number(parameters.connect_timeout) || CONNECT_SECONDS) * 1000,
      stream: () => socket,
    })
    client.connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: ReadonlyArray<string> }) => {
      isBound = isTls && mechanisms.includes("SCRAM-SHA-256-PLUS")
    })
    // A statement that is under way fails with the same error.
    client.on("error", () => socket.destroy())
    await client.connect()
    checkBinding()
    return client
  }
  const client = yield* Effect.tapError(attempt(start), () => cut)
  const connection: Connection = {
    query: (text, values = []) =>
      attempt(async () => (await client.query({ text, values: [...values], rowMode: "array" })).rows),
    isOpen: () => !socket.destroyed,
    // It says goodbye, and waits for no answer.
    close: Effect.zipRight(
      Effect.sync(() => void client.end()),
      cut,
    ),
  }
  return connection
})

/** Whether to use TLS, in each attempt that a mode makes. */
const ATTEMPTS: Readonly<Record<string, ReadonlyArray<boolean>>> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
}

/** One of several servers may be a standby, and a later one the primary. */
const ifWritable = Effect.fnUntraced(function* (connection: Connection) {
  const [[isReadOnly] = []] = yield* connection.query("SHOW transaction_read_only")
  if (isReadOnly === "off") return connection
  yield* connection.close
  return yield* Effect.fail<Fault>({ reason: "it is read-only", isPassing: true, code: "25006" })
})

/** Gives the first connection that can be made, or what stood in the way of each. */
export const connect = Effect.fnUntraced(function* (address: Address, account: Account) {
  const mustWrite = (address.parameters.target_session_attrs ?? "any") !== "any"
  const faults: Array<Fault> = []
  for (const server of address.servers) {
    const attempts = server.host.startsWith("/") ? [false] : (ATTEMPTS[address.sslmode] ?? [true])
    for (const isTls of attempts) {
      const connecting = connectOnce(address, server, account, isTls)
      const result = yield* Effect.either(mustWrite ? Effect.flatMap(connecting, ifWritable) : connecting)
      if (result._tag === "Right") return result.right
      const { isPassing, code } = result.left
      // That a server has no TLS is no fault where none is needed.
      const isDeclined = isTls && attempts.length > 1 && !isPassing && code === undefined
      if (!isDeclined) faults.push(result.left)
      if (isPassing && code !== "ECONNRESET") break
    }
  }
  return yield* Effect.fail<Fault>({
    reason: [...new Set(faults.map(({ reason }) => reason))].join("; "),
    isPassing: faults.some(({ isPassing }) => isPassing),
    code: faults.find(({ code }) => code === NO_DATABASE)?.code,
  })
})
