import { type AnswerAs, InvalidInputError } from "@muster/contracts"
import { Array, Either } from "effect"

/** What an answer's text means. Pure. */

export type Choice =
  { readonly indexes: ReadonlyArray<number> } | { readonly words: string; readonly indexes?: Indexes }

export interface Offer {
  readonly options: ReadonlyArray<string>
  readonly multiple: boolean
  readonly takesWords: boolean
}

type Indexes = ReadonlyArray<number>

const sorted = (indexes: Indexes): Indexes => [...new Set(indexes)].sort((a, b) => a - b)

/** Every set of options that the text can name. */
const readings = (text: string, { options, multiple }: Offer, as: AnswerAs | undefined): ReadonlyArray<Indexes> => {
  const where = (test: (option: string) => boolean): Indexes =>
    [...options.keys()].filter((at) => test(options[at] ?? ""))
  const labelled = (word: string): Indexes => {
    const exact = where((option) => option.trim() === word)
    return exact.length > 0 ? exact : where((option) => option.trim().toLowerCase() === word.toLowerCase())
  }
  const numbered = (word: string): Indexes =>
    /^\d+$/.test(word) && Number(word) - 1 in options ? [Number(word) - 1] : []
  const named = (word: string): Indexes =>
    sorted([...(as === "number" ? [] : labelled(word.trim())), ...(as === "label" ? [] : numbered(word.trim()))])
  const parts = multiple && text.includes(",") ? text.split(",").map(named) : []
  // Two readings are enough to show that there is more than one.
  const lists = parts.length === 0 || parts.some(Array.isEmptyReadonlyArray) ? [] : [0, -1]
  return Array.dedupeWith(
    [
      ...named(text).map((index) => [index]),
      ...lists.map((end) => sorted(parts.flatMap((part) => part.at(end) ?? []))),
    ],
    (a, b) => a.join() === b.join(),
  )
}

/** A text that can mean two things is refused, unless `as` says which. */
export const choiceOf = (text: string, offer: Offer, as?: AnswerAs): Either.Either<Choice, InvalidInputError> => {
  const { options, multiple, takesWords } = offer
  const refuse = (message: string): Either.Either<never, InvalidInputError> =>
    Either.left(new InvalidInputError({ message }))
  const list = (indexes: Indexes): string => indexes.map((at) => `${at + 1}. ${options[at]}`).join("; ")
  const [indexes, ...others] = as === "words" ? [] : readings(text, offer, as)
  if (indexes === undefined) {
    if (takesWords && (as ?? "words") === "words") return Either.right({ words: text })
    return refuse(`Answer with ${multiple ? "options" : "an option"}: ${list([...options.keys()])}`)
  }
  // Among options such as 2, 4 and 8, a 3 is more likely three than the third.
  const isAmount =
    as === undefined &&
    options.some((option) => /^\W?\d/.test(option)) &&
    readings(text, offer, "label").length === 0 &&
    text.split(",").some((word) => /^\s*\d+\s*$/.test(word))
  if (others.length === 0 && !isAmount) return Either.right({ indexes })
  const meanings = [
    ...[indexes, ...others].map((one) => `option ${list(one)}`),
    ...(isAmount ? ["the number itself"] : []),
  ]
  return refuse(
    `"${text}" could mean ${meanings.join(", or ")}, so nothing was typed. ` +
      `Say which with --number, --label${takesWords ? " or --words" : ""} (\`as\` in MCP and HTTP).`,
  )
}

/** The options that the text names, and words beside them. */
export const choiceWithWords = (
  text: string,
  words: string,
  offer: Offer,
  as?: AnswerAs,
): Either.Either<Choice, InvalidInputError> =>
  offer.multiple && offer.takesWords
    ? Either.map(choiceOf(text, { ...offer, takesWords: false }, as), (choice) => ({ ...choice, words }))
    : Either.left(new InvalidInputError({ message: "This question doesn't take both options and words. Give one." }))
