import { TaskStoreError } from "@muster/contracts"
import type { Environment } from "@muster/core/system/Host"
import { Either } from "effect"
import { existsSync } from "node:fs"
import { userInfo } from "node:os"

/** A connection URL, read as libpq reads it. The driver's own reading differs, above all in `sslmode`. */

/** Each parameter, and the variable that stands in for it. */
const VARIABLES: Readonly<Record<string, string>> = {
  host: "PGHOST",
  port: "PGPORT",
  dbname: "PGDATABASE",
  user: "PGUSER",
  password: "PGPASSWORD",
  passfile: "PGPASSFILE",
  options: "PGOPTIONS",
  application_name: "PGAPPNAME",
  connect_timeout: "PGCONNECT_TIMEOUT",
  channel_binding: "PGCHANNELBINDING",
  target_session_attrs: "PGTARGETSESSIONATTRS",
  sslmode: "PGSSLMODE",
  sslrootcert: "PGSSLROOTCERT",
  sslcrl: "PGSSLCRL",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslpassword: "",
}

/** The values that muster can honour. */
const CHOICES: Readonly<Record<string, ReadonlyArray<string>>> = {
  sslmode: ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"],
  channel_binding: ["disable", "prefer", "require"],
  target_session_attrs: ["any", "read-write", "primary"],
  gssencmode: ["disable", "prefer"],
}

/** These change neither which server is reached nor how safely. */
const TUNING =
  /^(keepalives\w*|tcp_user_timeout|client_encoding|fallback_application_name|load_balance_hosts|ssl(compression|negotiation|sni))$/

const NO_URL = "is not a URL such as postgres://me@db.example.com/muster. In a password, write / as %2F and % as %25."

export interface Server {
  /** A name, an address, or the folder of a socket. */
  readonly host: string
  readonly port: number
}

export interface Address {
  /** To be tried in this order. */
  readonly servers: ReadonlyArray<Server>
  readonly database: string
  readonly user: string
  readonly sslmode: string
  /** By libpq's names. */
  readonly parameters: Readonly<Record<string, string>>
}

/** Where builds of libpq look for the socket. */
export const SOCKET_FOLDERS = ["/var/run/postgresql", "/tmp"]

const URI = /^postgres(?:ql)?:\/\/(?:([^:/]*)(?::([^/]*))?@)?([^/?]*)(?:\/([^?@]*))?(?:\?(.*))?$/s

/** Throws for a `%` that escapes nothing. */
const pairsOf = (url: string): ReadonlyArray<readonly [string, string]> | undefined => {
  const [whole, user = "", password = "", servers = "", dbname = "", query = ""] = URI.exec(url) ?? []
  if (whole === undefined) return undefined
  const parts = servers.split(",").map((server) => /^(?:\[(.*)\]|([^:]*)):?(.*)$/s.exec(server) ?? [])
  const host = parts.map(([, bracketed, plain]) => bracketed ?? plain).join()
  const port = parts.map(([, , , written]) => written).join()
  const asked = query
    .split("&")
    .filter(Boolean)
    .map((pair) => (pair === "ssl=true" ? ["sslmode", "require"] : pair.split(/=(.*)/s)))
  return [...Object.entries({ user, password, host, port, dbname }), ...asked].map(([key = "", value = ""]) => [
    decodeURIComponent(key),
    decodeURIComponent(value),
  ])
}

const refuse = (why: string): Either.Either<never, TaskStoreError> =>
  Either.left(new TaskStoreError({ message: `tasks.database ${why}`, isPassing: false }))

/** No refusal holds a value, or what may be a piece of a password that wasn't escaped. */
export const readAddress = (url: string, env: Environment): Either.Either<Address, TaskStoreError> => {
  const pairs = Either.getOrUndefined(Either.try(() => pairsOf(url)))
  if (pairs === undefined) return refuse(NO_URL)
  const [unknown] = pairs.find(([key]) => !(key in VARIABLES || key in CHOICES || TUNING.test(key))) ?? []
  if (unknown !== undefined)
    return refuse(/\?.*@/s.test(url) ? NO_URL : `has the parameter "${unknown}", which muster doesn't know.`)
  const inherited = Object.entries(VARIABLES).map(([key, variable]) => [key, env[variable] ?? ""] as const)
  const parameters = Object.fromEntries([...inherited, ...pairs].filter(([, value]) => value !== ""))
  for (const [key, choices] of Object.entries(CHOICES)) {
    if (key in parameters && !choices.includes(parameters[key] ?? ""))
      return refuse(`can't have that ${key}. It can be ${choices.join(", ")}.`)
  }

  const isSystem = parameters.sslrootcert === "system"
  const sslmode = parameters.sslmode ?? (isSystem ? "verify-full" : "prefer")
  if (isSystem && sslmode !== "verify-full") return refuse("needs sslmode=verify-full with sslrootcert=system.")
  const ports = (parameters.port ?? "").split(",")
  const servers = (parameters.host ?? "").split(",").map((host, at): Server => {
    const port = Number((ports[at] ?? ports[0]) || 5432)
    const local = (): string | undefined => SOCKET_FOLDERS.find((folder) => existsSync(`${folder}/.s.PGSQL.${port}`))
    return { host: host || (local() ?? "localhost"), port }
  })
  if (!servers.every(({ port }) => Number.isInteger(port) && port > 0 && port < 2 ** 16)) return refuse(NO_URL)
  const user =
    parameters.user ??
    Either.getOrElse(
      Either.try(() => userInfo().username),
      () => "",
    )
  return Either.right({ servers, database: parameters.dbname ?? user, user, sslmode, parameters })
}
