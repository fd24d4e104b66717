import type { Error as PlatformError } from "@effect/platform"
import { EventLogError, type FileError, type SettingsError } from "@muster/contracts"
import { Predicate } from "effect"
import { LOCK_FILE } from "./archives.ts"

/** No room on the disk, in the user's quota, or under the limit on a file's size. */
const FULL = /\b(ENOSPC|EDQUOT|EFBIG)\b/

export type LogFailure = PlatformError.PlatformError | FileError | SettingsError | EventLogError

export const toLogError =
  (home: string) =>
  (error: LogFailure): EventLogError => {
    if (error._tag === "EventLogError") return error
    if (error._tag === "SettingsError") return new EventLogError({ reason: "Settings", message: error.message })
    if (error._tag === "FileError" && error.path.endsWith(LOCK_FILE) && !FULL.test(error.message))
      return new EventLogError({ reason: "Io", message: `Can't write the event log. ${error.message}` })
    const code = Predicate.hasProperty(error.cause, "code") ? String(error.cause.code) : error.message
    return FULL.test(code)
      ? new EventLogError({
          reason: "DiskFull",
          message: `The disk that holds ${home} is full, so nothing was logged. Free some space and try again.`,
        })
      : new EventLogError({
          reason: "Io",
          message: `Can't use the event log: ${error.message.replace(/\.$/, "")}. Check that ${home} is a folder that you own, or set MUSTER_HOME.`,
        })
  }
