import type { Environment } from "@muster/core/system/Host"
import { existsSync, readFileSync, statSync } from "node:fs"
import { checkServerIdentity, type ConnectionOptions } from "node:tls"
import { type Address, type Server, SOCKET_FOLDERS } from "./address.ts"

/** The password and the certificates that libpq would use. Each function throws where it can't have them. */

export interface Account {
  readonly home: string
  readonly env: Environment
}

const FIELD = /((?:\\.|[^\\:])*)(?::|$)/g

export const passwordFor = ({ parameters, database, user }: Address, server: Server, { home }: Account): string => {
  if (parameters.password !== undefined) return parameters.password
  const path = parameters.passfile ?? `${home}/.pgpass`
  const file = statSync(path, { throwIfNoEntry: false })
  if (file !== undefined && (file.mode & 0o077) !== 0)
    throw new Error(`${path} is not used, since others may read it: give it mode 600`)
  const wanted = [SOCKET_FOLDERS.includes(server.host) ? "localhost" : server.host, `${server.port}`, database, user]
  for (const line of file ? readFileSync(path, "utf8").split(/\r?\n/) : []) {
    const fields = [...line.matchAll(FIELD)].map(([, field = ""]) => field.replace(/\\(.)/g, "$1"))
    if (fields[4] && wanted.every((value, at) => fields[at] === "*" || fields[at] === value)) return fields[4]
  }
  throw new Error(`it asks for a password, and neither the URL nor ${path} has one`)
}

/** Where Debian and Alpine, Fedora, and macOS keep the system's authorities. */
const SYSTEM_ROOTS = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"]

/** Node never compares an address with the common name, which is all that many servers' certificates have. */
const checkHost: ConnectionOptions["checkServerIdentity"] = (host, certificate) =>
  !certificate.subjectaltname && certificate.subject.CN === host ? undefined : checkServerIdentity(host, certificate)

export const tlsOptions = ({ parameters, sslmode }: Address, { home, env }: Account): ConnectionOptions => {
  const read = (path: string | undefined): Buffer | undefined => (path === undefined ? undefined : readFileSync(path))
  const existing = (path: string | undefined, usual: string): string | undefined =>
    [path ?? `${home}/.postgresql/${usual}`].find(existsSync)
  const { sslrootcert } = parameters
  const roots =
    sslrootcert === "system" ? (env.SSL_CERT_FILE ?? SYSTEM_ROOTS.find(existsSync)) : existing(sslrootcert, "root.crt")
  // Node's public authorities stand in only with the host's name, as anybody can get a certificate from one.
  const mayUseNodes = sslmode === "verify-full" && (sslrootcert ?? "system") === "system"
  if (sslmode.startsWith("verify") && roots === undefined && !mayUseNodes)
    throw new Error(`sslmode=${sslmode} needs the file ${sslrootcert ?? "that sslrootcert names"}`)
  const cert = read(existing(parameters.sslcert, "postgresql.crt"))
  return {
    // Every mode checks the certificate once there are roots to check it against.
    rejectUnauthorized: roots !== undefined || mayUseNodes,
    checkServerIdentity: sslmode === "verify-full" ? checkHost : () => undefined,
    ca: read(roots),
    crl: read(existing(parameters.sslcrl, "root.crl")),
    cert,
    key: cert && read(parameters.sslkey ?? `${home}/.postgresql/postgresql.key`),
    passphrase: parameters.sslpassword,
  }
}
