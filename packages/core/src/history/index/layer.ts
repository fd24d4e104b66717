import { Effect, Layer } from "effect"
import { checkAgentFilter } from "../../agents/Agents.ts"
import { dependencies } from "../../tracing.ts"
import type { HistoryBase } from "../scan/inventory.ts"
import { SessionIndex } from "../SessionIndex.ts"
import { type CacheNeeds, makeCache } from "./cache.ts"
import { catchUp } from "./catchUp.ts"
import { allAccounts, chargeDigest, USAGE_TABLES } from "./charges.ts"
import { Meters } from "./metering.ts"
import { passageDigest, SEARCH_TABLES } from "./passages.ts"
import { parseQuery } from "./query.ts"
import { findPassages } from "./search.ts"
import { tableVersion } from "../spending/prices.ts"
import { usageReport } from "../spending/report.ts"

/** Counts and text have a database each, so that `usage` never waits for the far slower text index. */
export const layerSessionIndexOnSqlite: Layer.Layer<SessionIndex, never, CacheNeeds | HistoryBase | Meters> =
  Layer.scoped(
    SessionIndex,
    Effect.gen(function* () {
      const context = yield* dependencies<HistoryBase>()
      const meters = yield* Meters
      const withCharges = yield* makeCache("usage", USAGE_TABLES, tableVersion)
      const withPassages = yield* makeCache("search", SEARCH_TABLES)
      return {
        search: (words, options = {}) =>
          Effect.flatMap(Effect.zipRight(checkAgentFilter(options), parseQuery(words)), (query) =>
            withPassages((database) =>
              Effect.zipRight(
                catchUp(database, passageDigest(database), options),
                findPassages(database, query, options),
              ),
            ),
          ).pipe(Effect.provide(context), Effect.withSpan("SessionIndex.search")),
        usage: (options = {}) =>
          withCharges((database) =>
            Effect.flatMap(catchUp(database, chargeDigest(database, meters), options), () =>
              usageReport(allAccounts(database, options), options),
            ),
          ).pipe(
            (report) => Effect.zipRight(checkAgentFilter(options), report),
            Effect.provide(context),
            Effect.withSpan("SessionIndex.usage"),
          ),
      }
    }),
  )
