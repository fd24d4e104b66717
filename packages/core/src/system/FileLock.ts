import type { FileError } from "@muster/contracts"
import { Context, type Effect, type Scope } from "effect"

/** Exclusive locks between fibers and processes. A lock is freed when its scope closes or its process dies. */
export class FileLock extends Context.Tag("muster/FileLock")<
  FileLock,
  {
    /** Waits for the lock; the wait can be interrupted. The file's folder must exist. */
    readonly acquire: (path: string) => Effect.Effect<void, FileError, Scope.Scope>
    /** False, at once, if someone holds it. */
    readonly tryAcquire: (path: string) => Effect.Effect<boolean, FileError, Scope.Scope>
  }
>() {}
