import { type Context, Effect } from "effect"
import type { Forge, ForgeCall, HostedRepository } from "./Forge.ts"
import type { ForgeDriver } from "./ForgeDriver.ts"
import { makeIssues } from "./issues.ts"
import { makePullRequests } from "./pullRequests.ts"
import { makeReadAccess } from "./trust.ts"

/**
 * A `Forge` from a driver, with the rules of trust and merging that all forges share. What spares requests is kept for
 * as long as `connect` gives the same driver.
 */
export const makeForge = (
  connect: (dir: string, into: string) => ForgeCall<ForgeDriver>,
): Context.Tag.Service<Forge> => {
  const opened = new WeakMap<ForgeDriver, HostedRepository>()
  return {
    open: Effect.fn("Forge.open")(function* (dir, into) {
      const driver = yield* connect(dir, into)
      const readAccess = yield* makeReadAccess(driver)
      const repository = opened.get(driver) ?? {
        url: driver.url,
        remotes: driver.remotes,
        ...makeIssues(driver, readAccess),
        ...makePullRequests(driver, readAccess),
      }
      opened.set(driver, repository)
      return repository
    }),
  }
}
