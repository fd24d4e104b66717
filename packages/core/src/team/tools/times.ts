import { InvalidInputError } from "@muster/contracts"
import { Effect } from "effect"

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/i

/** Epoch milliseconds of an optional ISO 8601 parameter. Without a zone it is UTC, as in claude-team. */
export const parseTime = (
  parameter: string,
  text: string | undefined,
): Effect.Effect<number | undefined, InvalidInputError> => {
  if (!text?.trim()) return Effect.succeed(undefined)
  const [, day, time = "00:00", zone = "Z"] = ISO_TIME.exec(text.trim()) ?? []
  const moment = Date.parse(`${day}T${time}${zone.toUpperCase()}`)
  // Date.parse takes 30 February for a day in March.
  return day !== undefined && !Number.isNaN(moment) && new Date(day).toISOString().startsWith(day)
    ? Effect.succeed(moment)
    : new InvalidInputError({ message: `${parameter} is not a time. Write it like 2026-02-03T14:00:00Z.` })
}
