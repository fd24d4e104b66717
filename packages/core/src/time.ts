import { Clock, Effect } from "effect"

export const isoTime = (epochMs: number): string => new Date(epochMs).toISOString()

export const nowIso: Effect.Effect<string> = Effect.map(Clock.currentTimeMillis, isoTime)

/** As `elapsedMs`, for code that is no effect. */
export const unsafeElapsedMs = (clock: Clock.Clock): number => Number(clock.unsafeCurrentTimeNanos() / 1_000_000n)

/**
 * A reading of the monotonic clock, which setting the time doesn't move and which stands still while the machine sleeps.
 * Only the difference between two readings in one process means anything, so never store or send one.
 */
export const elapsedMs: Effect.Effect<number> = Effect.clockWith((clock) => Effect.sync(() => unsafeElapsedMs(clock)))

/** A time further ahead than this was noted before the clock was set back. */
const SET_BACK_MS = 10_000

/** For a time that another process noted, which only the wall clock can date. A clock that is set back prolongs no wait. */
export const isWithin = (ms: number, then: number, now: number): boolean => now - then < ms && then - now < SET_BACK_MS
