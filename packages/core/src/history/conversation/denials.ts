import type { FileSystem } from "@effect/platform"
import type { AgentName, FileError } from "@muster/contracts"
import { Effect } from "effect"
import { forEachRecord, timeOf } from "../../agents/records.ts"
import { Settings } from "../../settings/Settings.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { appendPrivate } from "../../system/privateFiles.ts"
import { nowIso } from "../../time.ts"
import type { Draft } from "./assembler.ts"

/**
 * muster's own record of the calls that a person denied through it. A denial ends the turn, and Codex 0.177 and
 * OpenCode 1.19 may then record the call just as one that an interrupt aborted.
 */

const denialsPath: Effect.Effect<string, never, Settings> = Effect.map(Settings, ({ home }) => `${home}/denials.jsonl`)

/** It must come before the agent hears of the denial, so that no reader finds the call's result without it. */
export const noteDenial = (
  agent: AgentName,
  call: string,
): Effect.Effect<void, FileError, FileSystem.FileSystem | Settings> =>
  Effect.gen(function* () {
    yield* appendPrivate(yield* denialsPath, `${JSON.stringify({ agent, call, timestamp: yield* nowIso })}\n`)
  })

/** Some providers use a call's id again, so a denial counts only for a failed call whose message was open at its time. */
export const markDenied = (
  agent: AgentName,
  drafts: ReadonlyArray<Draft>,
): Effect.Effect<void, never, FileReader | Settings> =>
  Effect.gen(function* () {
    const failed = drafts.filter(({ calls }) => calls.some(({ isError, denied }) => isError && !denied))
    if (failed.length === 0) return
    const times = new Map<unknown, Array<number>>()
    yield* forEachRecord(yield* denialsPath, {}, (denial) => {
      const time = timeOf(denial)
      if (denial.agent === agent && time !== undefined)
        times.set(denial.call, [...(times.get(denial.call) ?? []), time])
    })
    for (const { calls, timestamp, lastTimestamp } of failed) {
      const [from = Infinity, to = 0] = [timeOf({ timestamp }), timeOf({ timestamp: lastTimestamp })]
      calls.forEach((call, at) => {
        if (call.isError && times.get(call.id)?.some((time) => from <= time && time <= to))
          calls[at] = { ...call, denied: true }
      })
    }
  }).pipe(Effect.catchAll(({ message }) => Effect.logWarning(`${message} A denied call may read as failed.`)))
