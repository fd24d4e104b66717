import { InvalidInputError } from "@muster/contracts"
import { Either } from "effect"
import { toIndexed, UNSPACED } from "./words.ts"

const MAX_QUERY_LENGTH = 1000
const LETTER = String.raw`[\p{L}\p{N}]`
const HAS_LETTER = new RegExp(LETTER, "u")
const PIECES = new RegExp(String.raw`${UNSPACED}|(?:(?!${UNSPACED})[\p{L}\p{N}]\p{M}*)+|\S`, "gu")
const IS_SPACED_WORD = new RegExp(`^(?!${UNSPACED})${LETTER}`, "u")
/** Around a word, these belong to the sentence or the call and not to the word: `why?`, `a.b()`. */
const OUTER_PUNCTUATION = /^[("'`[{“‘«¿¡]+|[.,;:!?()"'`[\]{}*”’»。、！？]+$/g

/** What was typed, in the forms that the index needs. None of it is ever syntax. */
export interface Query {
  /** For FTS5. Empty if nothing typed holds a letter or digit. */
  readonly match: string
  /** FTS5 sees no punctuation, so these LIKE patterns tell `C++` from `C`. */
  readonly likes: ReadonlyArray<string>
  /** Finds the terms in text that is decomposed (NFD), whatever its case and accents. */
  readonly finder: RegExp
}

const bare = (word: string): string => (HAS_LETTER.test(word) ? word.replace(OUTER_PUNCTUATION, "") : word)

/** LIKE ignores case only in ASCII, so it is given just the ASCII around the punctuation. */
const literalsOf = (word: string): ReadonlyArray<string> =>
  HAS_LETTER.test(word) ? (word.match(/[!-~]+/g) ?? []).filter((run) => /[^\dA-Za-z']/.test(run)) : [toIndexed(word)]

const pattern = (words: ReadonlyArray<string>): string => {
  const pieces = words.flatMap((word) => word.match(PIECES) ?? [])
  const spell = (piece: string): string =>
    [...piece.normalize("NFD").replace(/[\u0300-\u036f]/g, "")]
      .map((it) => (it === "'" ? "['’]" : String.raw`\u{${it.codePointAt(0)?.toString(16)}}[\u0300-\u036f]*`))
      .join("")
  const edge = (piece: string | undefined, look: string): string =>
    IS_SPACED_WORD.test(piece ?? "") ? `(?${look}(?!${UNSPACED})${LETTER})` : ""
  return edge(pieces[0], "<!") + pieces.map(spell).join(String.raw`[^\p{L}\p{N}]{0,8}?`) + edge(pieces.at(-1), "!")
}

/** Splits at white space. A pair of quotes keeps words together; a lone one is punctuation like any other. */
export const parseQuery = (typed: string): Either.Either<Query, InvalidInputError> => {
  if (typed.length > MAX_QUERY_LENGTH) {
    return Either.left(new InvalidInputError({ message: `A search holds at most ${MAX_QUERY_LENGTH} characters.` }))
  }
  const found = typed
    .normalize()
    .replace(/\p{Cc}/gu, " ")
    .matchAll(/["“]([^"“”]+)["”]|\S+/g)
  const terms = [...found]
    .map(([whole, phrase]) => (phrase ?? whole).split(/\s+/).filter(Boolean).map(bare))
    .filter((words) => words.length > 0)
  if (terms.length === 0) return Either.left(new InvalidInputError({ message: "Give some words to search for." }))

  const phrases = terms.map((words) => words.join(" ")).filter((phrase) => HAS_LETTER.test(phrase))
  // Beside real words, a stray quote asks for nothing.
  const meant = phrases.length === 0 ? terms : terms.filter((words) => !/^["“”]+$/.test(words.join("")))
  return Either.right({
    match: phrases.map((phrase) => `"${toIndexed(phrase).replaceAll('"', " ")}"`).join(" "),
    likes: meant
      .flat()
      .flatMap(literalsOf)
      .map((literal) => `%${literal.replace(/[\\%_]/g, "\\$&")}%`),
    finder: new RegExp(meant.map(pattern).join("|"), "giu"),
  })
}
