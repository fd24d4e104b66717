import { realOf } from "./files.ts"
import type { Job } from "./job.ts"

/**
 * The profile for macOS. Seatbelt can't put a copy in a folder's place, but it can rule on paths that don't exist yet.
 * So a program works on the real git folder and the real home, and may write only what its own work takes.
 */

const SERVICES = [
  ...["system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "system.logger", "logd"],
  ...["system.notification_center", "bsd.dirhelper", "trustd.agent", "SecurityServer", "securityd.xpc"],
]

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-shm ipc-posix-sem pseudo-tty user-preference-read file-read*)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup ${SERVICES.map((name) => `(global-name "com.apple.${name}")`).join(" ")})
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow network-bind network-inbound (local ip "localhost:*"))`

const quoted = (path: string): string => JSON.stringify(realOf(path) ?? path)
const below = (path: string): string => `(subpath ${quoted(path)})`
const named = (folder: string, pattern: string): string =>
  `(regex ${JSON.stringify(`^${`${realOf(folder) ?? folder}/${pattern}`.replace(/[^\w/* -]/g, "\\$&").replaceAll("*", "[^/]*")}(/|$)`)})`
const rule = (what: string, filters: ReadonlyArray<string>): string =>
  filters.length === 0 ? "" : `(${what} ${filters.join(" ")})`

const gitRules = (
  { top, own, common, keeps }: NonNullable<Job["repository"]>,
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
  const fresh = ["objects/*/tmp_*", "lfs"].map((name) => named(common, name))
  return [
    rule("deny file-write*", [below(common), below(`${top}/.git`)]),
    rule("deny file-read*", [named(common, "refs/stash"), named(common, "logs/refs/stash")]),
    ...(keeps
      ? [
          rule("allow file-write*", [...state.map((name) => named(own, name)), ...refs, ...detached, ...fresh]),
          rule("allow file-write-create", [named(common, "objects/*")]),
          rule("deny file-write*", [named(common, "objects/info")]),
        ]
      : []),
  ]
}

/** Of two rules, the later counts. */
export const seatbeltProfile = (
  { write, read, hidden, folders, repository }: Job,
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
    rule("allow file-write*", inHomes),
    ...(repository ? gitRules(repository, branch) : []),
    rule(
      "allow network-outbound",
      ports.map((port) => `(remote ip "localhost:${port}")`),
    ),
    rule("allow network-bind network-outbound", [below(tmp)]),
  ].join("\n")
}
