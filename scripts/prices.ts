// Rewrites the table of list prices from @pydantic/genai-prices (MIT): `npx tsx scripts/prices.ts`.
// Loading that package would cost `usage` more time than counting does.
import { writeFileSync } from "node:fs"
import { findProvider, type MatchLogic, type ModelPrice } from "@pydantic/genai-prices"
import type { ListedModel, Rates } from "../packages/core/src/history/spending/prices.ts"

const PROVIDERS = ["anthropic", "openai", "google"]
/** As Codex records them: its `fast` is `priority`. */
const TIERS = ["priority", "flex"]

const literal = (text: string): string => text.toLowerCase().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")

/** As a pattern that is tried at the start of a name. */
function patternOf(match: MatchLogic): string {
  if ("or" in match) return `(?:${match.or.map(patternOf).join("|")})`
  if ("and" in match) return match.and.map((part) => `(?=${patternOf(part)})`).join("")
  if ("equals" in match) return `${literal(match.equals)}$`
  if ("starts_with" in match) return literal(match.starts_with)
  if ("ends_with" in match) return `.*${literal(match.ends_with)}$`
  return "contains" in match ? `.*${literal(match.contains)}` : `.*(?:${match.regex})`
}

function ratesOf(prices: ModelPrice, isLong: boolean): Rates {
  const rate = (key: string): number | undefined => {
    const price = prices[`${key}_mtok`]
    return typeof price === "object" ? (isLong ? price.tiers[0]?.price : price.base) : price
  }
  const [input = 0, output = 0] = [rate("input"), rate("output")]
  const write = rate("cache_write") ?? input
  return [input, output, write, rate("cache_read") ?? input, rate("cache_write_1h") ?? write]
}

function periodOf(prices: ModelPrice, from: number): ListedModel["periods"][number] {
  const above = typeof prices.input_mtok === "object" ? prices.input_mtok.tiers[0]?.start : undefined
  return {
    from,
    rates: ratesOf(prices, false),
    ...(above !== undefined && { long: { above, rates: ratesOf(prices, true) } }),
  }
}

const table = PROVIDERS.flatMap((providerId) => findProvider({ providerId })?.models ?? []).flatMap(
  ({ match, prices, price_variants = [] }): ReadonlyArray<ListedModel> => {
    const periods = Array.isArray(prices) ? prices : [{ prices, constraint: undefined }]
    if (periods.some(({ prices }) => !prices.input_mtok || !prices.output_mtok)) return []
    const listed = periods.map(({ prices, constraint }) =>
      periodOf(prices, constraint?.type === "start_date" ? Date.parse(constraint.start_date) : 0),
    )
    // A tier's date is only that on which its price was first checked, so the price holds for earlier days too.
    const tiers = price_variants.flatMap(({ when, prices }) =>
      TIERS.filter((tier) => tier === when.service_tier && prices.input_mtok && prices.output_mtok).map((tier) => ({
        tier,
        periods: [periodOf(prices, 0)],
      })),
    )
    return [{ periods: listed }, ...tiers].map((row) => ({ match: `^${patternOf(match)}`, ...row }))
  },
)
const rows = table.map((model) => JSON.stringify(model)).join(",\n")
writeFileSync("packages/core/src/history/spending/prices.json", `[\n${rows}\n]\n`)
