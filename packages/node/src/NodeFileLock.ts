// eslint-disable-next-line @typescript-eslint/triple-slash-reference -- the package ships no types
/// <reference path="./fs-native-extensions.d.ts" />
import * as fs from "node:fs"
import { createRequire } from "node:module"
import { setTimeout as pause } from "node:timers/promises"
import { FileError } from "@muster/contracts"
import { FileLock } from "@muster/core"
import { Effect, Layer, type Scope } from "effect"
import { reasonOf } from "./systemErrors.ts"

type Native = typeof import("fs-native-extensions")

/** The kernel's own wait can't be interrupted, so waiters ask again: soon at first, then at this pace. */
const LONGEST_PAUSE_MS = 50

/**
 * The lock belongs to one opening of the file, so it excludes the fibers of this process too.
 * Node opens files close-on-exec, so no child keeps it. Returns the function that frees it.
 */
const lock = (native: Native, path: string): (() => void) | undefined => {
  const file = fs.openSync(path, "a", 0o600)
  let isHeld = false
  try {
    // A lock on a file that was deleted meanwhile would exclude nobody.
    isHeld = native.tryLock(file) && fs.statSync(path, { throwIfNoEntry: false })?.ino === fs.fstatSync(file).ino
  } finally {
    if (!isHeld) fs.closeSync(file)
  }
  if (!isHeld) return undefined
  return () => {
    native.unlock(file)
    fs.closeSync(file)
  }
}

/** Kernel locks. The native module loads at the first lock, so commands that only read never pay for it. */
export const layerFileLock: Layer.Layer<FileLock> = Layer.sync(FileLock, () => {
  let native: Native | undefined
  const load = (): Native => createRequire(import.meta.url)("fs-native-extensions")

  const tryAcquire = (path: string): Effect.Effect<boolean, FileError, Scope.Scope> =>
    Effect.try({
      try: () => lock((native ??= load()), path),
      catch: (cause) => new FileError({ path, message: `Can't lock ${path} (${reasonOf(cause)}).` }),
    }).pipe(
      Effect.tap((release) => release && Effect.addFinalizer(() => Effect.sync(release))),
      Effect.map((release) => release !== undefined),
      Effect.uninterruptible,
    )

  const acquire = (path: string): Effect.Effect<void, FileError, Scope.Scope> =>
    Effect.gen(function* () {
      for (let ms = 1; !(yield* tryAcquire(path)); ms = Math.min(ms * 1.5, LONGEST_PAUSE_MS)) {
        // Real time: the holder is another process, which no test clock moves.
        yield* Effect.promise(() => pause(ms))
      }
    })

  return { acquire, tryAcquire }
})
