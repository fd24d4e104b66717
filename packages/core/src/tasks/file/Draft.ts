import { InvalidInputError, type TaskRequest } from "@muster/contracts"

/** A task that is yet to be checked. */
export interface Draft {
  readonly request: TaskRequest
  /** From a file: the line of one of its keys, or else of the task. */
  readonly lineOf?: (key?: keyof TaskRequest) => number
}

export interface Problem {
  readonly line: number | undefined
  readonly message: string
}

/** The tasks of a file, which count only if there are no problems. */
export interface Reading {
  readonly drafts: ReadonlyArray<Draft>
  readonly problems: ReadonlyArray<Problem>
}

const MAX_SHOWN = 20

/** Each problem as `file:line: cause`, which editors can jump to. */
export const refusal = (problems: ReadonlyArray<Problem>, file?: string): InvalidInputError => {
  const lines = problems
    .toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .map(({ line, message }) => (line === undefined ? message : `${file ? `${file}:` : "line "}${line}: ${message}`))
  const causes = [...new Set(lines)]
  const more = causes.length > MAX_SHOWN ? [`And ${causes.length - MAX_SHOWN} more.`] : []
  return new InvalidInputError({ message: [...causes.slice(0, MAX_SHOWN), ...more, "No task was added."].join("\n") })
}

/** A user's text inside a message. */
export const quoted = (text: string): string => JSON.stringify(text.length > 80 ? `${text.slice(0, 79)}…` : text)
