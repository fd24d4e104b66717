import { Effect } from "effect"

/** Work shorter than this shows nothing. */
const QUIET_MS = 400
const FRAME_MS = 100
export const CLEAR_LINE = "\r\x1b[K"

/** Runs work that reports its progress in bytes, and shows that on stderr, on a terminal, until it ends. */
export const withProgress = <A, E, R>(
  label: string,
  work: (onProgress: (done: number, total: number) => void) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E, R> =>
  Effect.suspend(() => {
    let due = process.stderr.isTTY ? performance.now() + QUIET_MS : Infinity
    let isShown = false
    const onProgress = (done: number, total: number): void => {
      if (performance.now() < due) return
      due = performance.now() + FRAME_MS
      isShown = true
      process.stderr.write(`${CLEAR_LINE}${label}: ${Math.round(done / 1e6)} of ${Math.round(total / 1e6)} MB`)
    }
    return Effect.ensuring(
      work(onProgress),
      Effect.sync(() => isShown && process.stderr.write(CLEAR_LINE)),
    )
  })
