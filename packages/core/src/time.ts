import { Clock, Duration, Effect, Schedule, ScheduleDecision, ScheduleInterval } from "effect"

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
export const SET_BACK_MS = 10_000

/** For a time that another process noted, which only the wall clock can date. A clock that is set back prolongs no wait. */
export const isWithin = (ms: number, then: number, now: number): boolean => now - then < ms && then - now < SET_BACK_MS

/** As `Schedule.upTo`, but by the monotonic clock. */
export const forAtMost =
  (limit: Duration.DurationInput) =>
  <Out, In, R>(schedule: Schedule.Schedule<Out, In, R>): Schedule.Schedule<Out, In, R> =>
    Schedule.zipLeft(
      schedule,
      Schedule.makeWithState(undefined, (now, _: In, first: number | undefined) =>
        Effect.map(elapsedMs, (at) => {
          const isOver = at - (first ?? at) >= Duration.toMillis(limit)
          const next = isOver ? ScheduleDecision.done : ScheduleDecision.continueWith(ScheduleInterval.after(now))
          return [first ?? at, undefined, next] as const
        }),
      ),
    )

/** For each stored time that was asked about of late, that moment by `elapsedMs`. */
const moments = new WeakMap<Clock.Clock, Map<number, number>>()
const KEPT_MOMENTS = 1000

/**
 * The milliseconds since a time that was stored, perhaps by another process. The wall clock gives the first answer, and
 * the monotonic one those after it, so a process that keeps asking isn't misled by a sleep or a correction.
 */
export const ageMs = (epochMs: number): Effect.Effect<number> =>
  Effect.clockWith((clock) =>
    Effect.sync(() => {
      const [known, elapsed] = [moments.get(clock) ?? new Map<number, number>(), unsafeElapsedMs(clock)]
      const moment = known.get(epochMs) ?? elapsed - Math.max(0, clock.unsafeCurrentTimeMillis() - epochMs)
      known.delete(epochMs)
      moments.set(clock, known.set(epochMs, moment))
      const [oldest = epochMs] = known.keys()
      if (known.size > KEPT_MOMENTS) known.delete(oldest)
      return elapsed - moment
    }),
  )
