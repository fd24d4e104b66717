import { Clock, Effect } from "effect"
import { DRIVERS } from "../../agents/drivers.ts"
import { makePrivateFolder, removePrivate, writePrivate } from "../../system/privateFiles.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import type { Task } from "../context.ts"
import { prepareLaunch } from "../launch.ts"
import { turnFilesOf } from "../observe/headless.ts"
import { Ledger } from "../observe/Ledger.ts"
import { commit, type Observation } from "../observe/reconcile.ts"
import { outbox, type Outgoing } from "../outbox.ts"
import { amend } from "../records.ts"
import { attemptAt } from "./typing.ts"
import { fail } from "./confirm.ts"

/** Starts the process of one headless turn, whose key is its message's id. It outlives the caller. */
export const startTurn = (seen: Observation, message: Outgoing): Task<void> =>
  Effect.gen(function* () {
    const id = seen.record.session_id
    const session = message.newSession ? { agent_session_id: null, transcript_path: null, transcript_offset: 0 } : {}
    const record = { ...seen.record, ...session }
    const { program, sessionId } = yield* prepareLaunch(record, message.args)
    const files = yield* turnFilesOf(id)
    yield* removePrivate(files.folder)
    yield* makePrivateFolder(files.folder)
    yield* writePrivate(files.stdin, DRIVERS[record.agent_type].headlessInput(message.text, message.command === true))

    const attempt = yield* attemptAt({ ...seen, record }, false)
    const ledger = new Ledger(seen.record, yield* Clock.currentTimeMillis)
    ledger.startTurn(message.id, ledger.now, {
      ...session,
      agent_session_id: sessionId,
      transcript_offset: attempt.size,
    })
    yield* outbox.write(id, message.id, { ...message, attempt: { ...attempt, offset: attempt.size, typed: true } })
    if (!(yield* commit([ledger]))) return
    yield* (yield* ProcessLauncher).detach(program, files).pipe(
      Effect.flatMap((process) => amend(id, { process })),
      // The turn is open, so it ends as any other whose process failed.
      Effect.catchTag("ProcessError", (error) =>
        Effect.andThen(writePrivate(files.stderr, error.message), writePrivate(files.exitCode, "127\n")),
      ),
    )
  }).pipe(
    Effect.catchTag("LaunchError", (error) => fail(seen, message, error.message)),
    Effect.uninterruptible,
  )
