import type { UsageWindow } from "@muster/contracts"
import { isoTime } from "../time.ts"
import { number } from "./json.ts"

/** Agents give a reset in epoch seconds. */
export const resetTime = (seconds: unknown): string | null => {
  const ms = (number(seconds) ?? 0) * 1000
  return ms > 0 && ms < 2 ** 52 ? isoTime(ms) : null
}

/** Work can go on once every full window has reset. */
export const lastReset = (windows: ReadonlyArray<UsageWindow> = []): string | null =>
  windows
    .flatMap(({ usedPercent, resetsAt }) => (usedPercent >= 100 && resetsAt) || [])
    .sort()
    .at(-1) ?? null
