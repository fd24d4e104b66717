import { dollars } from "@muster/contracts"

const UNITS = [
  ["d", 864e5],
  ["h", 36e5],
  ["m", 6e4],
] as const

/** `5m`, or `now` for less than a minute. */
export const duration = (ms: number): string => {
  const unit = UNITS.find(([, size]) => ms >= size)
  return unit === undefined ? "now" : `${Math.floor(ms / unit[1])}${unit[0]}`
}

export const baseName = (path: string): string => path.split("/").findLast((part) => part !== "") ?? path

export const shortPath = (path: string, home: string): string =>
  `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`

const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 })
export const compact = (count: number): string => compactFormat.format(count)

const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short" })
const dateTimeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" })

/** The time of day, with its date unless that is today. An agent's unreadable timestamp is shown as it is. */
export const clockTime = (timestamp: string): string => {
  const date = new Date(timestamp)
  if (Number.isNaN(date.getTime())) return timestamp
  return (date.toDateString() === new Date().toDateString() ? timeFormat : dateTimeFormat).format(date)
}

interface Cost {
  readonly costUsd?: number | null
  readonly unpriced?: ReadonlyArray<string>
}

/** As the command line says it: a plus after a sum that lacks some model. Empty if nothing was spent. */
export const costOf = ({ costUsd, unpriced = [] }: Cost): string => {
  if (typeof costUsd !== "number") return unpriced.length > 0 ? "no price" : ""
  return dollars(costUsd) + (unpriced.length > 0 ? "+" : "")
}
