import { layerFileLock } from "@muster/node/NodeFileLock"
import { takeLock } from "@muster/core/system/patience"
import { Effect, Exit, Scope } from "effect"

/** Put before a command: each write to a file then fails, as on a full disk. */
export const withoutWrites: ReadonlyArray<string> = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh"]

/** Holds one of muster's locks, as a suspended command would. Gives the function that frees it. */
export async function holdLock(path: string): Promise<() => Promise<void>> {
  const scope = Effect.runSync(Scope.make())
  await Effect.runPromise(takeLock(path).pipe(Scope.extend(scope), Effect.provide(layerFileLock)))
  return () => Effect.runPromise(Scope.close(scope, Exit.void))
}
