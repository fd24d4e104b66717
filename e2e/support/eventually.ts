import { setTimeout as pause } from "node:timers/promises"

const POLL_MS = 100

/** Repeats `check` until it neither throws nor gives false, null or undefined. Then gives its value. */
export async function eventually<A>(
  check: () => A | Promise<A>,
  timeoutMs?: number,
): Promise<NonNullable<Exclude<A, false>>>
export async function eventually(check: () => unknown, timeoutMs = 60_000): Promise<unknown> {
  const deadline = Date.now() + timeoutMs
  for (;;) {
    try {
      const value = await check()
      if (value !== false && value !== null && value !== undefined) return value
      throw new Error(`Still not so after ${timeoutMs} ms: ${check.toString()}`)
    } catch (error) {
      if (Date.now() > deadline) throw error
    }
    await pause(POLL_MS)
  }
}
