import type { FileError, ProcessError, ProcessIdentity } from "@muster/contracts"
import { Effect, Option, Schema } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"

/** `sessions/<pid>.json`: written once start-up dialogs are answered, removed at exit, left behind by SIGKILL. */
const StatusFile = Schema.Struct({
  pid: Schema.Int,
  sessionId: Schema.String,
  cwd: Schema.String,
  procStart: Schema.optional(Schema.String),
  status: Schema.optional(Schema.String),
  waitingFor: Schema.optional(Schema.String),
  /** The conversation has moved to that background session, and this process only shows it. */
  parkedJobId: Schema.optional(Schema.NullOr(Schema.String)),
  statusUpdatedAt: Schema.optional(Schema.Number),
})
export type StatusFile = typeof StatusFile.Type

const decode = Schema.decodeUnknownOption(Schema.parseJson(StatusFile))

const statusFolder = (home: string): string => `${home}/sessions`

export const statusPath = (home: string, pid: number): string => `${statusFolder(home)}/${pid}.json`

/** On Linux `procStart` is the kernel's ticks. On macOS it is `ps -o lstart=` in the C locale and UTC, which pads it. */
const START_FORMS = [/^\d+$/, /^\w{3} \w{3} \d+ [\d:]{8} \d{4}$/]

/** Start times in different forms say nothing of each other. */
const isOtherStart = (...times: ReadonlyArray<string>): boolean => {
  const [written = "", actual = ""] = times.map((time) => time.trim().replace(/\s+/g, " "))
  return written !== actual && START_FORMS.some((form) => form.test(written) && form.test(actual))
}

/** The process's status, unless the file is missing, half written, or left by an earlier holder of the pid. */
export const readStatus = (
  home: string,
  process: ProcessIdentity,
): Effect.Effect<StatusFile | undefined, FileError, FileReader> =>
  Effect.flatMap(FileReader, (files) => files.readText(statusPath(home, process.pid))).pipe(
    Effect.map((text) => Option.getOrUndefined(decode(text))),
    Effect.map((status) => (isOtherStart(status?.procStart ?? "", process.started) ? undefined : status)),
  )

/** The status of each Claude Code process that lives. */
export const runningStatuses = (
  home: string,
): Effect.Effect<ReadonlyArray<StatusFile>, FileError | ProcessError, FileReader | ProcessTracker> =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    const statuses: Array<StatusFile> = []
    for (const { name } of yield* (yield* FileReader).list(statusFolder(home))) {
      const process = /^\d+\.json$/.test(name) ? yield* processes.identify(parseInt(name)) : undefined
      const status = process && (yield* readStatus(home, process))
      if (status) statuses.push(status)
    }
    return statuses
  })

export const parkingOf = (status: StatusFile | undefined): string | undefined =>
  status?.parkedJobId
    ? "Its conversation has moved to a background session of Claude Code, which muster can't follow. " +
      `Close and resume the worker to go on from before the move. \`claude attach ${status.parkedJobId}\` shows what came after.`
    : undefined

/** `shell` means that the turn is over while a background shell runs on. */
export const stateOf = ({ status }: StatusFile): "busy" | "waiting" | "idle" | "unknown" =>
  status === "busy" || status === "waiting" || status === "idle" ? status : status === "shell" ? "idle" : "unknown"
