import { ForgeError } from "@muster/contracts"
import { type Forge, makeForge, Settings } from "@muster/core"
import type { ForgeDriver } from "@muster/core/forge/ForgeDriver"
import { GITHUB, readRemotes, type Remote, type Site } from "@muster/core/forge/remotes"
import { type Context, Effect } from "effect"
import { makeApi } from "./api.ts"
import { type Connection, RepositoryInfo } from "./connection.ts"
import { giteaDriver } from "./gitea/driver.ts"
import { giteaTransport } from "./gitea/transport.ts"
import { githubDriver } from "./github/driver.ts"
import { ghTransport } from "./github/transport.ts"
import type { ForgeNeeds } from "./layer.ts"

const KINDS = {
  github: { transport: ghTransport, driver: githubDriver },
  gitea: { transport: giteaTransport, driver: giteaDriver },
}

const readSites = Effect.gen(function* () {
  // The settings may be in the middle of an edit.
  const { forges } = yield* Effect.mapError(
    Settings.current,
    ({ message }) => new ForgeError({ kind: "passing", message }),
  )
  const named = Object.values(forges).flatMap(({ kind, url }): ReadonlyArray<Site> => {
    if (kind === null || url === null) return []
    return [{ kind: kind === "github" ? kind : "gitea", url: new URL(url).href.replace(/\/+$/, "") }]
  })
  return [GITHUB, ...named]
})

/** Undefined if `push` is neither `base` nor a fork of it. */
const connect = Effect.fnUntraced(function* (base: Remote, push: Remote) {
  const { site } = base
  const api = makeApi(yield* KINDS[site.kind].transport(site.url))
  const ofPush = yield* api.find(`repos/${push.repository}`, RepositoryInfo)
  const ofBase = base.name === push.name ? ofPush : yield* api.find(`repos/${base.repository}`, RepositoryInfo)
  if (ofBase === undefined || ofPush === undefined) return undefined
  // The forge's own spelling, which differs from the remote's after a renaming.
  const name = ofBase.full_name
  if (ofPush.full_name !== name && ofPush.parent?.full_name !== name) return undefined
  const connection: Connection = {
    api,
    url: `${site.url}/${name}`,
    path: `repos/${name}`,
    base: ofBase,
    pushedTo: ofPush.full_name,
    remotes: { base: base.name, push: push.name },
  }
  return yield* KINDS[site.kind].driver(connection)
})

/** The remotes and the settings are read at each `open`. A driver is kept for as long as they stay the same. */
export const forgeIn = (context: Context.Context<ForgeNeeds>): Context.Tag.Service<Forge> => {
  const drivers = new Map<string, ForgeDriver>()
  const driverFor = Effect.fnUntraced(function* (dir: string, into: string) {
    const { own, fork } = yield* readRemotes(dir, into, yield* readSites)
    const key = JSON.stringify([own, fork])
    const driver = drivers.get(key) ?? (fork && (yield* connect(fork.base, fork.push))) ?? (yield* connect(own, own))
    const message = `${own.site.url} has no repository ${own.repository}, or the token may not see it.`
    if (driver === undefined) return yield* new ForgeError({ kind: "lasting", message })
    drivers.set(key, driver)
    return driver
  }, Effect.unsafeMakeSemaphore(1).withPermits(1))
  return makeForge((dir, into) => Effect.provide(driverFor(dir, into), context))
}
