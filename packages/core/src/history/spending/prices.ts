import type { ModelPrice } from "@muster/contracts"
import { Hash } from "effect"
import { FIELD } from "../index/metering.ts"
import listed from "./prices.json"

/** Dollars for a million tokens of input, output, cache write, cache read, and a cache write that lasts an hour. */
export type Rates = ReadonlyArray<number>

interface Period {
  /** Epoch milliseconds. */
  readonly from: number
  readonly rates: Rates
  /** What all of a request costs once its input, cached or not, is `above` so many tokens. */
  readonly long?: { readonly above: number; readonly rates: Rates }
}

/** A row of the table that `scripts/prices.ts` writes. */
export interface ListedModel {
  readonly match: string
  readonly tier?: string
  readonly periods: ReadonlyArray<Period>
}

export interface Price {
  readonly periods: ReadonlyArray<Period>
  /** The user's, which goes before what an agent recorded. */
  readonly isOwn: boolean
}

const TABLE: ReadonlyArray<ListedModel> = listed

/** Without what a gateway puts around a name: `anthropic/NAME`, `us.anthropic.NAME-v1:0`, `NAME[1m]`. */
const bareName = (model: string): string =>
  model.toLowerCase().replace(/^.*(\/|anthropic\.)|(-v\d:\d|\[.*\])(?=$|\+)/g, "")

const undated = (model: string): string => model.replace(/[-@]\d{4}-?\d\d-?\d\d(?=$|\+)/, "")

/** The user's price for a model, else the listed one. A kind of token that has no rate costs as input does. */
export const priceOf = (model: string, own: Readonly<Record<string, ModelPrice | null>>): Price | undefined => {
  const bare = bareName(model)
  const name = [model, bare, undated(bare)].find((it) => Object.hasOwn(own, it) && own[it])
  const set = name === undefined ? undefined : own[name]
  if (set) {
    const { input, output, cache_write = input, cache_read = input } = set
    return { isOwn: true, periods: [{ from: 0, rates: [input, output, cache_write, cache_read, cache_write] }] }
  }
  const [plain = "", tier] = bare.split("+")
  const periods = TABLE.find((row) => row.tier === tier && new RegExp(row.match).test(plain))?.periods
  return periods && { isOwn: false, periods }
}

/** The most that the table's `priority` tier costs, as a multiple of the standard one. */
const DEAREST_TIER = 2.5

/**
 * For a model without a price: that of the dearest model of its family, such as `gpt`, or else of any. Those that give
 * no real discount for cached input are no models for agents, and count only for a name with `pro`.
 */
export const dearestFor = (model: string): Price => {
  const [name = "", tier] = bareName(model).split("+")
  const family = `${/^[a-z]*/.exec(name)?.[0]}-`
  const rows = TABLE.flatMap((row) => (row.tier ? [] : row.periods.slice(-1).map((period) => ({ ...row, period }))))
  const usual = rows.filter(
    ({
      period: {
        rates: [input = 0, , , read = 0],
      },
    }) => /\bpro\b/.test(name) || read <= input / 4,
  )
  const related = usual.filter(({ match }) => family.length > 2 && match.includes(family))
  const { rates, long } = (related.length > 0 ? related : usual)
    .map(({ period }) => period)
    .reduce((a, b) => ((b.rates[1] ?? 0) > (a.rates[1] ?? 0) ? b : a))
  const scaled = (rates: Rates): Rates => rates.map((rate) => (tier ? rate * DEAREST_TIER : rate))
  return {
    isOwn: false,
    periods: [{ from: 0, rates: scaled(rates), long: long && { ...long, rates: scaled(long.rates) } }],
  }
}

const listedPrices = new Map<string, Price | undefined>()

export const listedPriceOf = (model: string): Price | undefined => {
  if (!listedPrices.has(model)) listedPrices.set(model, priceOf(model, {}))
  return listedPrices.get(model)
}

/** Changes with the table, so that no stored sum outlives the prices that it was made with. */
export const tableVersion = (): number => Hash.string(JSON.stringify(TABLE)) >>> 12

/** What the response at `at` costs, in dollars. */
export const costOf = ({ periods }: Price, numbers: Float64Array, at: number): number => {
  const input = numbers[at + FIELD.input] ?? 0
  const written = numbers[at + FIELD.cacheWrite] ?? 0
  const read = numbers[at + FIELD.cacheRead] ?? 0
  const lasting = numbers[at + FIELD.lasting] ?? 0
  let position = periods.length - 1
  while (position > 0 && (periods[position]?.from ?? 0) > (numbers[at + FIELD.time] ?? 0)) position--
  const period = periods[position]
  const rates = (period?.long && input + written + read > period.long.above ? period.long : period)?.rates ?? []
  const millionths =
    input * (rates[0] ?? 0) +
    (numbers[at + FIELD.output] ?? 0) * (rates[1] ?? 0) +
    (written - lasting) * (rates[2] ?? 0) +
    read * (rates[3] ?? 0) +
    lasting * (rates[4] ?? 0)
  return millionths / 1e6
}
