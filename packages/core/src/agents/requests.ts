import type { ToolRequest } from "@muster/contracts"
import { Array, Effect, Predicate } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { forEachLine, parseLine } from "../system/lines.ts"
import type { AgentTurns, DialogView, Lookup, PendingCall } from "./abilities.ts"
import { type JsonObject, object } from "./json.ts"
import { squeeze } from "./screen.ts"

/**
 * Which request a dialog asks about. The agent's records say which are open, and the screen only rules some out:
 * it may show any part of a request, or none, so a likeness proves nothing.
 */

/** Only the latest records matter, and a worker that runs for days writes many. */
const TAIL_BYTES = 2 ** 21

/** A line that is damaged or still being written counts as an empty record: the one before it isn't the latest. */
export const lastRecords = (path: string): Lookup<ReadonlyArray<JsonObject>> =>
  Effect.gen(function* () {
    const size = (yield* (yield* FileReader).stat(path))?.size ?? 0
    const found: Array<JsonObject> = []
    const { offset } = yield* forEachLine(path, Math.max(0, size - TAIL_BYTES), (line) => {
      if (line.length > 0) found.push(object(parseLine(line)))
    })
    return offset < size ? [...found, {}] : found
  })

/** The calls that have no result yet, those of subagents too. */
export const openCalls = (view: DialogView, signals: AgentTurns["signals"]): Lookup<ReadonlyArray<PendingCall>> =>
  Effect.gen(function* () {
    const calls = [...view.pending]
    for (const path of yield* view.subagentTranscripts) {
      const open = new Map<string, PendingCall>()
      for (const signal of (yield* lastRecords(path)).flatMap((record) => signals(record))) {
        if (signal.kind === "call") open.set(signal.call.id, signal.call)
        if (signal.kind === "result") open.delete(signal.id)
        if (signal.kind === "ended") open.clear()
      }
      calls.push(...open.values())
    }
    return calls
  })

/** The request, if all that are left ask for the same thing. */
export const theOnly = <R extends ToolRequest>(left: ReadonlyArray<R>): R | undefined => {
  const [first, other] = Array.dedupeWith(
    left,
    (a, b) => a.tool === b.tool && JSON.stringify(a.input) === JSON.stringify(b.input),
  )
  return other === undefined ? first : undefined
}

/** Claude Code 2.1 spells out an invisible character, as `<U+202E>`. */
export const asDrawn = (text: string): string => squeeze(text).replace(/<U\+[\dA-F]{4,6}>/g, "")

/** Whether the lines can be this command: all of it, or only its start or its end. */
export const canBe = (command: string, lines: ReadonlyArray<string>, part: "all" | "start" | "end"): boolean => {
  const [whole, drawn] = [asDrawn(command), asDrawn(lines.join(""))]
  return part === "all" ? whole === drawn : part === "start" ? whole.startsWith(drawn) : whole.endsWith(drawn)
}

/** Whether no line of the form `name: value` gives an argument another value. Long values are drawn in part. */
export const argumentsAgree = (input: unknown, lines: ReadonlyArray<string>): boolean =>
  lines.every((line) => {
    const [, name = "", drawn = ""] = /^([\w-]+): (.*?)(?:\.\.\.|…)?$/.exec(line) ?? []
    const value = object(input)[name]
    const isPlain = Predicate.isString(value) || Predicate.isNumber(value) || Predicate.isBoolean(value)
    const bare = (text: string): string => asDrawn(text).replaceAll('"', "")
    return !isPlain || bare(String(value)).startsWith(bare(drawn))
  })
