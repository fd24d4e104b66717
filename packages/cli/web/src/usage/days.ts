/** Local midnight of each of the last `count` days, today last. */
export const lastDays = (count: number, now = new Date()): ReadonlyArray<Date> =>
  Array.from({ length: count }, (_, at) => new Date(now.getFullYear(), now.getMonth(), now.getDate() - count + 1 + at))

/** As a usage row's key has it: `2026-03-01`. */
export const dayKey = (day: Date): string =>
  [day.getFullYear(), day.getMonth() + 1, day.getDate()].map((part) => String(part).padStart(2, "0")).join("-")

export const KINDS = [
  ["output", "Output"],
  ["input", "Input"],
  ["cacheWrite", "Cache write"],
  ["cacheRead", "Cache read"],
] as const
