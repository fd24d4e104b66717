import { InvalidInputError, type LeftOut, type Notice, type TaskRequest } from "@muster/contracts"
import { Array } from "effect"

/** The first and the last of some drafts that follow each other, by their places among the file's drafts. */
export type Span = readonly [first: number, last: number]

/** How an item is known when its file is added again: by its own words, and by where in the file it stands. */
export interface Identity {
  readonly item: string
  readonly place: string
}

/** A task that is yet to be checked. */
export interface Draft {
  readonly request: TaskRequest
  /** From a file: the line of one of its keys, or else of the task. */
  readonly lineOf?: (key?: keyof TaskRequest) => number | undefined
  /** What it is named after, in place of its prompt. */
  readonly title?: string
  /** The order that a plan states. Drafts that follow the same tasks share one span. */
  readonly follows?: ReadonlyArray<Span>
  readonly identity?: Identity
  /** Its prompt says that it is part of a plan, so its agent is told where the whole is. */
  readonly isPart?: boolean
}

export interface Problem extends Notice {
  readonly line: number | undefined
}

/** The tasks of a file, which count only if there are no problems. */
export interface Drafts {
  readonly drafts: ReadonlyArray<Draft>
  readonly problems: ReadonlyArray<Problem>
  readonly leftOut?: ReadonlyArray<LeftOut & { readonly identity?: Identity }>
}

export const refused = (message: string, line?: number): Drafts => ({ drafts: [], problems: [{ line, message }] })

/** Ends the refusal of what could be read two ways. */
export const ASK_FOR_PLAN = "Or have `muster task plan --file` rewrite it."

/** Of the links between one file's tasks. A phase that follows another takes one for each of their tasks. */
export const MAX_LINKS = 500_000
export const TOO_MANY_LINKS = `The tasks' dependencies are over the limit of ${MAX_LINKS} links. Group them in phases.`

const ISSUE =
  /^(?:(?:issue:?\s*#?|#)(\d{1,9})|(?:issue:?\s+)?<?(https?:\/\/\S+\/issues\/\d+)[^\s>]*>?|([\w.-]+\/[\w.-]+#\d+))\.?$/i

/** A text that is only an issue's number or address, or a link of the one to the other, is that issue. */
export const askFor = (text: string): Pick<TaskRequest, "prompt" | "issue"> => {
  const bare = text.length > 500 ? "" : text.trim().replace(/^\[#?\d+\]\((\S+)\)$/, "$1")
  const [whole, number, url, short] = ISSUE.exec(bare) ?? []
  return whole === undefined ? { prompt: text } : { issue: url ?? short ?? Number(number) }
}

const [MAX_SHOWN, MAX_ALIKE] = [20, 3]

/** Each problem as `file:line: cause`, which editors can jump to. */
export const refusal = (problems: ReadonlyArray<Problem>, file?: string): InvalidInputError => {
  const alike = Object.values(Array.groupBy(problems, ({ message }) => `:${message}`))
  const lines = alike
    .flatMap((some) =>
      some.length <= MAX_ALIKE
        ? some
        : { ...some[0], message: `${some[0].message} That goes for ${some.length - 1} more tasks.` },
    )
    .toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .map(({ line, message }) => (line === undefined ? message : `${file ? `${file}:` : "line "}${line}: ${message}`))
  const causes = [...new Set(lines)]
  const more = causes.length > MAX_SHOWN ? [`And ${causes.length - MAX_SHOWN} more.`] : []
  const message = [...causes.slice(0, MAX_SHOWN), ...more, "No task was added or changed."].join("\n")
  return new InvalidInputError({ message, advice: problems.find(({ advice }) => advice)?.advice })
}

/** A user's text inside a message. */
export const quoted = (text: string): string => JSON.stringify(text.length > 80 ? `${text.slice(0, 79)}…` : text)
