import { ForgeError } from "@muster/contracts"
import { Effect, Either } from "effect"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { git, linesOf } from "../worktrees/git.ts"

/** Which forge and repository a checkout's remotes stand for. */

export interface Site {
  readonly kind: "github" | "gitea"
  /** Its front page, without a final slash. Requests go here, never to what a remote says. */
  readonly url: string
}

export interface Remote {
  readonly name: string
  readonly site: Site
  /** `owner/name` */
  readonly repository: string
}

export const GITHUB: Site = { kind: "github", url: "https://github.com" }

interface Address {
  readonly isSsh: boolean
  /** With its port, unless it is reached by SSH. */
  readonly host: string
  readonly path: string
}

const addressOf = (text: string): Address | undefined => {
  const [, host, path] = /^(?:[^@/]+@)?([^@/:]+):(?!\/\/)(.*)$/.exec(text) ?? []
  const url = Either.getOrUndefined(Either.try(() => new URL(host === undefined ? text : `ssh://${host}/${path}`)))
  if (url === undefined || url.host === "") return undefined
  const isSsh = !url.protocol.startsWith("http")
  return { isSsh, host: (isSsh ? url.hostname : url.host).toLowerCase(), path: url.pathname.replace(/\/+/g, "/") }
}

const placeOf = ({ isSsh, host, path }: Address, site: Site): Omit<Remote, "name"> | undefined => {
  const url = new URL(site.url)
  const hosts = isSsh ? [url.hostname, `ssh.${url.hostname}`] : [url.host, `www.${url.host}`]
  const [, folder, repository] = /^(.*)\/([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(path) ?? []
  const isHere = hosts.includes(host) && (isSsh || folder === url.pathname.replace(/\/$/, ""))
  return isHere && repository !== undefined ? { site, repository } : undefined
}

/** A host's name may be an alias in the user's SSH settings, as with one for each account. */
const locate = Effect.fnUntraced(function* (address: Address, sites: ReadonlyArray<Site>) {
  const at = (host: string): Omit<Remote, "name"> | undefined =>
    sites.map((site) => placeOf({ ...address, host }, site)).find((place) => place !== undefined)
  const launcher = yield* ProcessLauncher
  if (at(address.host) !== undefined || !address.isSsh || !(yield* launcher.which("ssh"))) return at(address.host)
  const { stdout } = yield* launcher.run({ argv: ["ssh", "-G", "--", address.host] })
  return at(/^hostname (.+)$/m.exec(stdout)?.[1] ?? address.host)
})

/**
 * `own` is the remote of the branch `into`. `fork` is what a fork's remotes would be: as `gh` has it, the one that
 * `gh repo set-default` marked or else `upstream` is the base. Only the forge can say whether it is a fork.
 */
export const readRemotes = Effect.fnUntraced(
  function* (dir: string, into: string, sites: ReadonlyArray<Site>) {
    const names = linesOf(yield* git(dir, ["remote"]))
    const settings = new Map(
      (yield* git(dir, ["config", "--list", "-z"])).split("\0").map((entry) => {
        const [key, value] = entry.split("\n")
        return [key, value]
      }),
    )
    const first = (...wanted: ReadonlyArray<string | undefined>): string | undefined =>
      wanted.find((name) => name !== undefined && names.includes(name))
    const read = Effect.fnUntraced(function* (name: string) {
      const address = addressOf(yield* git(dir, ["remote", "get-url", "--", name]))
      const place = address && (yield* locate(address, sites))
      return { host: address?.host, remote: place && { name, ...place } }
    })

    const name = first(settings.get(`branch.${into}.remote`), "origin", names.length === 1 ? names[0] : undefined)
    if (name === undefined)
      return yield* Effect.fail({
        message: `${dir} has no remote for ${into}. Add one with \`git remote add origin URL\`.`,
      })
    // The URL itself may hold a password.
    const { host, remote: own } = yield* read(name)
    if (own === undefined) {
      const advice = "For a GitHub Enterprise, Gitea or Forgejo, set forges.NAME.kind and forges.NAME.url."
      const where =
        host === undefined ? "is on no forge." : `is no repository on a forge that muster knows: ${host}. ${advice}`
      return yield* Effect.fail({ message: `The remote ${name} of ${dir} ${where}` })
    }

    const marked = names.find((one) => settings.get(`remote.${one}.gh-resolved`) === "base")
    const baseName = first(marked, "upstream") ?? name
    const pushName =
      first(settings.get("remote.pushdefault"), name === baseName || name === "upstream" ? "origin" : name) ?? name
    if (baseName === pushName && baseName === name) return { own, fork: undefined }
    const [{ remote: base }, { remote: push }] = [yield* read(baseName), yield* read(pushName)]
    return { own, fork: base && push && base.site === push.site ? { base, push } : undefined }
  },
  Effect.mapError(({ message }) => new ForgeError({ kind: "lasting", message })),
)
