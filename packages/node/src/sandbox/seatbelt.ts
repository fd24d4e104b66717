import { realOf } from "./files.ts"
import type { Commission } from "./commission.ts"

/**
 * The profile for macOS. Seatbelt can't put a copy in a folder's place, but it can rule on paths that don't exist yet.
 * So a program works on the real git folder and the real home, and may write only what its own work takes.
 */

const SERVICES = [
  ...["system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "system.logger", "logd"],
  ...["system.notification_center", "bsd.dirhelper", "trustd.agent"],
]
/** Only for an agent, which may keep its login there. */
const KEYCHAIN = ["SecurityServer", "securityd.xpc"]

/** Not all of `kern.`, which gives the environment of the user's other processes. */
const SYSCTLS = [
  ...["hw.", "machdep.cpu.", "vm.", "net.routetable.", "sysctl.proc_", "kern.os", "kern.max", "kern.argmax"],
  ...["kern.hostname", "kern.version", "kern.usrstack", "kern.ngroups", "kern.boottime", "kern.secure_kernel"],
]

const lookups = (names: ReadonlyArray<string>): string =>
  `(allow mach-lookup ${names.map((name) => `(global-name "com.apple.${name}")`).join(" ")})`

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-shm ipc-posix-sem pseudo-tty user-preference-read file-read*)
(allow sysctl-read ${SYSCTLS.map((prefix) => `(sysctl-name-prefix "${prefix}")`).join(" ")})
(allow signal process-info* (target same-sandbox))
${lookups(SERVICES)}
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow network-bind network-inbound (local ip "localhost:*"))`

const quoted = (path: string): string => JSON.stringify(realOf(path) ?? path)
const below = (path: string): string => `(subpath ${quoted(path)})`
const named = (folder: string, pattern: string): string =>
  `(regex ${JSON.stringify(`^${`${realOf(folder) ?? folder}/${pattern}`.replace(/[^\w/* -]/g, "\\$&").replaceAll("*", "[^/]*")}(/|$)`)})`
const rule = (what: string, filters: ReadonlyArray<string>): string =>
  filters.length === 0 ? "" : `(${what} ${filters.join(" ")})`

const gitRules = (
  { top, own, common, keeps }: NonNullable<Commission["repository"]>,
  branch: string,
): ReadonlyArray<string> => {
  const state = [
    "index*",
    "sharedindex.*",
    "MERGE_*",
    "*_MSG",
    "*_EDITMSG",
    "AUTO_MERGE*",
    "*_HEAD*",
    "HEAD.lock",
    "logs",
  ]
  const refs = branch === "" ? [] : [branch, `${branch}.lock`, `logs/${branch}`].map((ref) => named(common, ref))
  const detached = branch === "" ? [named(own, "HEAD"), named(own, "rebase-*")] : []
  const fresh = ["objects/*/tmp_*", "lfs/tmp"].map((name) => named(common, name))
  return [
    rule("deny file-write*", [below(common), below(`${top}/.git`)]),
    rule("deny file-read-data", [named(common, "refs/stash"), named(common, "logs/refs/stash")]),
    ...(keeps
      ? [
          rule("allow file-write*", [...state.map((name) => named(own, name)), ...refs, ...detached, ...fresh]),
          rule("allow file-write-create", [named(common, "objects/*"), named(common, "lfs")]),
          rule("deny file-write* file-write-create", [named(common, "objects/info")]),
        ]
      : []),
  ]
}

/** Of two rules for one operation, the later counts. One that names the operation outranks a wildcard. */
export const seatbeltProfile = (
  { write, read, hidden, folders, repository }: Commission,
  { tmp, ports, branch }: { readonly tmp: string; readonly ports: ReadonlyArray<number>; readonly branch: string },
): string => {
  const byPath = [
    ...hidden.map((path) => [path, "deny file-read-data file-write*"] as const),
    ...[...read, ...folders.map(({ path }) => path)].map((path) => [path, "allow file-read-data"] as const),
    ...[...write, tmp].map((path) => [path, "allow file-read-data file-write*"] as const),
  ].sort(([a], [b]) => a.split("/").length - b.split("/").length)
  const inHomes = folders.flatMap(({ path, without, logins = [], kept = {}, database }) =>
    [...without, ...logins, ...Object.keys(kept), ...(database ? [`${database}*`] : [])].map((it) => named(path, it)),
  )
  return [
    BASE,
    ...byPath.map(([path, what]) => rule(what, [below(path)])),
    // A link in the place of one would open what it points to, at the next start.
    rule(
      "deny file-write-unlink",
      [...write, tmp].map((path) => `(literal ${quoted(path)})`),
    ),
    ...(folders.length > 0 ? [lookups(KEYCHAIN)] : []),
    rule("allow file-write*", inHomes),
    ...(repository ? gitRules(repository, branch) : []),
    rule(
      "allow network-outbound",
      ports.map((port) => `(remote ip "localhost:${port}")`),
    ),
    rule("allow network*", [below(tmp)]),
  ].join("\n")
}
