import type { FileSystem } from "@effect/platform"
import type { FileError, Reply, ToolRequest } from "@muster/contracts"
import { Effect } from "effect"
import type { FileLock } from "../../system/FileLock.ts"
import { takeLock } from "../../system/patience.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { forEachLine } from "../../system/lines.ts"
import { appendPrivate } from "../../system/privateFiles.ts"
import { nowIso } from "../../time.ts"
import type { Call } from "./members.ts"
import { type Place } from "./Run.ts"
import type { Spending } from "./spending.ts"

type Written = Effect.Effect<void, FileError, FileLock | FileSystem.FileSystem>

export interface TaskRecord extends Spending {
  readonly outcome: Reply["outcome"]
  readonly result: string
  readonly duration_ms: number
  readonly session_id: string | null
  readonly denials: ReadonlyArray<ToolRequest>
}

/** A long entry takes several writes, and every process of the run appends to these files. */
const append = ({ folder }: Place, file: string, text: string): Written =>
  takeLock(`${folder}/log.lock`).pipe(Effect.zipRight(appendPrivate(`${folder}/${file}`, text)), Effect.scoped)

const appendEntry = (run: Place, file: string, level: string, text: string): Written =>
  Effect.flatMap(nowIso, (time) => append(run, file, `[${time.replace("T", " ").slice(0, -1)}] [${level}] ${text}\n`))

export const logText = (run: Place, text: string, level: "INFO" | "WARN" | "ERROR" = "INFO"): Written =>
  appendEntry(run, "session.log", level, text)

const logEvent = (run: Place, { member, callerName }: Call, event: object): Written =>
  Effect.flatMap(nowIso, (timestamp) => {
    const caller = { calling_instance: callerName, calling_instance_id: member.caller }
    const line = { instance: member.name, instance_id: member.id, ...caller, timestamp, event }
    return append(run, "session.log.json", `${JSON.stringify(line)}\n`)
  })

export const withBody = (heading: string, body: string): string =>
  body.trim() === "" ? heading : `${heading}\n---\n${body.trimEnd()}\n---`

const callee = ({ member }: Call): string => `${member.name} (${member.id})`
const caller = ({ member, callerName }: Call): string => (callerName ? `${callerName} (${member.caller})` : "user")

export const logRequest = (run: Place, call: Call, prompt: string): Written =>
  Effect.zipRight(
    logText(run, withBody(`${caller(call)} -> ${callee(call)}:`, prompt)),
    logEvent(run, call, {
      type: "request",
      from_instance: call.callerName,
      from_instance_id: call.member.caller,
      to_instance: call.member.name,
      to_instance_id: call.member.id,
      prompt,
    }),
  )

export const logResult = (run: Place, call: Call, record: TaskRecord): Written => {
  const isError = record.outcome !== "completed"
  const cost = record.cost_usd === undefined ? "" : `$${record.cost_usd.toFixed(4)} - `
  const heading = `(${cost}${record.duration_ms}ms) ${callee(call)} -> ${caller(call)}${isError ? `, ${record.outcome}` : ""}:`
  return Effect.zipRight(
    logText(run, withBody(heading, record.result), isError ? "ERROR" : "INFO"),
    logEvent(run, call, { type: "result", is_error: isError, ...record }),
  )
}

export const logDecision = (
  run: Place,
  call: Call,
  request: ToolRequest,
  allowed: boolean,
  reason: string,
): Written => {
  const text = `${allowed ? "ALLOWED" : "DENIED"}: ${callee(call)} ${request.tool} ${JSON.stringify(request.input)}: ${JSON.stringify(reason)}`
  const decision = appendEntry(run, "permissions.log", "INFO", text)
  if (allowed) return decision
  return Effect.all([decision, logText(run, text, "WARN"), logEvent(run, call, { type: "denial", ...request, reason })])
}

export const LOG_POLL = "200 millis"

/** Each call gives the lines of `session.log` that no earlier call gave. */
export const makeLogReader = ({ folder }: Place): Effect.Effect<ReadonlyArray<string>, FileError, FileReader> => {
  const decoder = new TextDecoder()
  let position = 0
  return Effect.gen(function* () {
    const lines: Array<string> = []
    const read = yield* forEachLine(`${folder}/session.log`, position, (line) => void lines.push(decoder.decode(line)))
    position = read.offset
    return lines
  })
}
