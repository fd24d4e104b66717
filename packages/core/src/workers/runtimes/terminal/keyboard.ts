import type { FileError, WorkerId } from "@muster/contracts"
import { Effect, Scope } from "effect"
import { FileLock } from "../../../system/FileLock.ts"
import type { Folders } from "../../needs.ts"
import { refuse } from "../../refusals.ts"
import { folderOf, isLockHeld, withWorkerLock } from "../../store/folder.ts"
import type { Observation, WorkerRuntime } from "../WorkerRuntime.ts"

/** While a person has a worker's keyboard, no process of muster's types into it. It is a lock, so it ends with its holder. */

/** For the scope. It waits for what muster is typing just now. False if another person has it. */
export const takeKeyboard = (id: WorkerId): Effect.Effect<boolean, FileError, Folders | Scope.Scope> =>
  Effect.gen(function* () {
    const lock = (yield* FileLock).tryAcquire(`${yield* folderOf(id)}/keyboard.lock`)
    return yield* withWorkerLock(id, Scope.extend(lock, yield* Effect.scope))
  })

const isTaken = ({ record }: Observation): Effect.Effect<boolean, FileError, Folders> =>
  isLockHeld(record.session_id, "keyboard.lock")

const requireFree = (seen: Observation): Effect.Effect<unknown, FileError | ReturnType<typeof refuse>, Folders> =>
  Effect.whenEffect(
    refuse(
      seen.worker,
      `A person has the keyboard of ${seen.worker.name} in the dashboard, so nothing was typed. Hand it back there.`,
    ),
    isTaken(seen),
  )

/** Messages stay queued meanwhile, and answers and interrupts are refused. */
export const yieldingKeyboard = (runtime: WorkerRuntime): WorkerRuntime => ({
  ...runtime,
  deliver: (seen, message) => Effect.asVoid(Effect.unlessEffect(runtime.deliver(seen, message), isTaken(seen))),
  emptyBox: (seen, how) =>
    Effect.asVoid(Effect.unlessEffect(runtime.emptyBox?.(seen, how) ?? Effect.void, isTaken(seen))),
  answer: (seen, ...rest) => Effect.zipRight(requireFree(seen), runtime.answer(seen, ...rest)),
  interrupt: (seen, until) => Effect.zipRight(requireFree(seen), runtime.interrupt(seen, until)),
})
