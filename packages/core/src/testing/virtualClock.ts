import { Chunk, Clock, Duration, Effect, Layer, Scheduler, type TestClock } from "effect"

interface Timer {
  readonly at: number
  readonly wake: () => void
}

const NANOS_PER_MS = 1_000_000n

/** A clock, and the scheduler through which it knows that no fiber can run. */
const make = (start: number): readonly [TestClock.TestClock, Scheduler.Scheduler] => {
  let now = start
  /** How far the wall clock has been set back. Timers and the monotonic clock don't follow that. */
  let setBack = 0
  let isPumping = false
  const tasks: Array<() => void> = []
  /** Soonest first. */
  const timers: Array<Timer> = []

  const pump = (): void => {
    isPumping = true
    for (let task = tasks.shift(); task !== undefined; task = tasks.shift()) task()
    isPumping = false
  }

  // A turn of the event loop comes before each jump, so that settled promises are seen first and a timeout can fire.
  let jumping: ReturnType<typeof setImmediate> | undefined
  const jumpSoon = (): void => {
    jumping ??= setImmediate(() => {
      jumping = undefined
      const timer = timers.shift()
      if (timer === undefined) return
      now = Math.max(now, timer.at)
      timer.wake()
      jumpSoon()
    })
  }

  const sleep = (duration: Duration.DurationInput): Effect.Effect<void> =>
    Effect.async((resume) => {
      const timer = { at: now + Math.ceil(Duration.toMillis(duration)), wake: () => resume(Effect.void) }
      if (timer.at === Infinity) return Effect.void
      timers.splice(timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer)
      jumpSoon()
      return Effect.sync(() => void (timers.includes(timer) && timers.splice(timers.indexOf(timer), 1)))
    })

  // The second sleep comes after all that is due at the same moment.
  const adjust = (duration: Duration.DurationInput): Effect.Effect<void> => Effect.zipRight(sleep(duration), sleep(0))
  const setTime = (time: number): Effect.Effect<void> =>
    Effect.suspend(() =>
      time < now - setBack ? Effect.sync(() => void (setBack = now - time)) : adjust(time - now + setBack),
    )

  const clock: TestClock.TestClock = {
    [Clock.ClockTypeId]: Clock.ClockTypeId,
    unsafeCurrentTimeMillis: () => now - setBack,
    unsafeCurrentTimeNanos: () => BigInt(now) * NANOS_PER_MS,
    currentTimeMillis: Effect.sync(() => now - setBack),
    currentTimeNanos: Effect.sync(() => BigInt(now) * NANOS_PER_MS),
    sleep,
    adjust,
    adjustWith: (duration) => Effect.zipLeft(adjust(duration), { concurrent: true }),
    setTime,
    save: Effect.sync(() => setTime(now - setBack)),
    sleeps: Effect.sync(() => Chunk.fromIterable(timers.map(({ at }) => at - setBack))),
  }
  const scheduler = Scheduler.make((task) => {
    if (tasks.push(task) === 1 && !isPumping) queueMicrotask(pump)
  })
  return [clock, scheduler]
}

/**
 * A `TestClock` that also moves by itself: whenever every fiber waits, it jumps to the next timer. So a call that
 * polls or times out returns at once, the same way each time, and `TestClock.adjust` lets a stretch of time pass.
 */
export const layerVirtualClock = (start: number): Layer.Layer<never> =>
  Layer.suspend(() => {
    const [clock, scheduler] = make(start)
    return Layer.provideMerge(Layer.setClock(clock), Layer.setScheduler(scheduler))
  })
