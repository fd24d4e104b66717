import { Effect, Schedule } from "effect"
import { elapsedMs } from "../../time.ts"
import { Workers } from "../../workers/Workers.ts"
import { notice } from "../notices.ts"
import { prepareAll, prepareLaunch, resumable } from "./launch.ts"
import { logRequest, logResult } from "./log.ts"
import { enrol, type Member, readState, rememberSession } from "./members.ts"
import type { Run } from "./Run.ts"
import { countSpending, recordedCost } from "./spending.ts"
import { type Answer, runTask } from "./turn.ts"

export interface MainOptions {
  /** Run main headless with this message, and return its answer. */
  readonly prompt?: string
  /** Without `prompt`: the first message of the conversation in the terminal. */
  readonly opening?: string
}

export interface MainResult {
  readonly exitCode: number
  /** With `prompt`. */
  readonly answer?: Answer
}

/** Only the state file waits for this: the end of a run, however it comes, saves the last session itself. */
const SESSION_POLL = "2 seconds"

const converse = Effect.fnUntraced(function* (run: Run, member: Member, opening: string | undefined) {
  const workers = yield* Workers
  const call = { member, callerName: null }
  const { request } = yield* prepareLaunch(run, member, { headless: false })
  const { resume, note } = yield* resumable(member, (yield* readState(run, member.id))?.session)
  if (note !== undefined) yield* notice(note)
  const started = yield* elapsedMs
  yield* logRequest(run, call, opening ?? "")

  const main = yield* workers.spawnForeground({ ...request, resume, prompt: opening })
  const track = Effect.tap(workers.get(main.worker.id), ({ sessionId }) => rememberSession(run, member, sessionId))
  yield* Effect.addFinalizer(() => Effect.ignoreLogged(track))
  // A look that fails is made up for by the next, and a message would garble the agent's screen.
  const tracking = Effect.repeat(Effect.ignore(track), Schedule.spaced(SESSION_POLL))
  const exitCode = yield* Effect.raceFirst(main.exitCode, Effect.zipRight(tracking, Effect.never))

  const worker = yield* track
  yield* logResult(run, call, {
    outcome: exitCode === 0 ? "completed" : "failed",
    result: exitCode === 0 ? "" : `It exited ${exitCode}.`,
    denials: [],
    session_id: worker.sessionId,
    duration_ms: (yield* elapsedMs) - started,
    ...(yield* countSpending(run, member, { cost_usd: yield* recordedCost(worker), tokens: undefined })),
  })
  return exitCode
}, Effect.scoped)

/** Runs main until it exits or, with a prompt, has answered. */
export const runMain = Effect.fnUntraced(function* (run: Run, { prompt, opening }: MainOptions) {
  const [member] = yield* enrol(run, null, [run.definition.main])
  if (member === undefined) return yield* Effect.dieMessage("Main got no id.")
  yield* prepareAll(run, member)
  const result: MainResult =
    prompt === undefined
      ? { exitCode: yield* converse(run, member, opening) }
      : { exitCode: 0, answer: yield* runTask(run, { member, callerName: null }, { prompt }) }
  return result
})
