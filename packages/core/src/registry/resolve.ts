import { WorkerNotFoundError, type WorkerRecord } from "@muster/contracts"
import { Either } from "effect"
import { didYouMean } from "../nearest.ts"
import { isGone, isOpen } from "./states.ts"

/** Of several with one name or pane, the last to have had it. */
const newest = (records: ReadonlyArray<WorkerRecord>): WorkerRecord | undefined =>
  records.findLast((record) => !isGone(record)) ??
  records.findLast(isOpen) ??
  records.toSorted((a, b) => Date.parse(a.state_since) - Date.parse(b.state_since)).at(-1)

/** A whole id, name or terminal id comes before a prefix, so that a closed worker's name never picks another. */
export const resolveRef = (
  records: ReadonlyArray<WorkerRecord>,
  ref: string,
): Either.Either<WorkerRecord, WorkerNotFoundError> => {
  const typed = ref.normalize()
  const exact =
    records.find(({ session_id }) => session_id === ref) ??
    newest(records.filter(({ name }) => name.normalize() === typed)) ??
    newest(records.filter(({ terminal_id }) => terminal_id === ref || terminal_id?.replace(/^\w+:/, "") === ref))
  if (exact !== undefined) return Either.right(exact)

  const prefixed = ref === "" ? [] : records.filter(({ session_id }) => session_id.startsWith(ref))
  const [match, ...others] = prefixed.some(isOpen) ? prefixed.filter(isOpen) : prefixed
  if (match !== undefined && others.length === 0) return Either.right(match)

  const quoted = JSON.stringify(ref.slice(0, 100))
  const names = [...records.filter(isOpen), ...records].map(({ name }) => name)
  const message =
    match === undefined
      ? `No worker is called ${quoted}.${didYouMean(ref, names)} \`muster ls --all\` lists them.`
      : `${quoted} starts the id of several workers: ${[match, ...others].map((one) => `${one.session_id} (${one.name})`).join(", ")}. Give more of it, or the name.`
  return Either.left(new WorkerNotFoundError({ ref, message }))
}
