import { Clock, Effect } from "effect"

export const isoTime = (epochMs: number): string => new Date(epochMs).toISOString()

export const nowIso: Effect.Effect<string> = Effect.map(Clock.currentTimeMillis, isoTime)
