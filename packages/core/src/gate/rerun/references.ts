import { folderOf, nameOf, relative, resolve, segmentsOf, sharedLength } from "../paths.ts"

/** Brings the target's text up to date with the work's renames, so that a renamed file's old tests can still run. */

export interface Move {
  readonly from: string
  readonly to: string
}

/** `before` as it would read at `place.to`. Where a word may or may not be a reference, `after` says. */
export type Follow = (before: string, after: string, place: Move) => string

const AFFIXES = /^(test_|Test(?=[A-Z]))?(.*?)(_test|_spec|Tests?|Spec|IT)?$/s

/** `test_sum.py` has the subject `sum`, in the frame `test_*.py`. */
export const partsOfName = (path: string): { readonly subject: string; readonly frame: string } => {
  const [, stem = "", endings = ""] = /^(\.?[^.]*)(.*)$/s.exec(nameOf(path)) ?? []
  const [, start = "", subject = "", end = ""] = AFFIXES.exec(stem) ?? []
  return { subject, frame: `${start}*${end}${endings}` }
}

/** The same for `OrderLine`, `order_line` and `order-line`. */
export const plainOf = (name: string): string => name.replace(/(?<!^)[_-]/g, "").toLowerCase()

const spellingsOf = (name: string): ReadonlyArray<string> => {
  const words = name.split(/[_-]|(?<=[a-z\d])(?=[A-Z])/).map((word) => word.toLowerCase())
  const pascal = words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("")
  return [name, pascal, pascal.charAt(0).toLowerCase() + pascal.slice(1), words.join("_"), words.join("-")]
}

/** No file's name excuses a change to one of these. */
const RESERVED = /^([^a-z]*|x?(test|it|describe)|assert\w*|expect|skip|only|todo|not|true|false|echo|exit)$/i

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__)$/

const mayBecome = ({ from, to }: Move): boolean =>
  from !== to && ([from, to].every((name) => TEST_FOLDER.test(name)) || ![from, to].some((name) => RESERVED.test(name)))

const WORD = /[\w@./-]+/g
const LONGEST_WORD = 200
const MOST_SEGMENTS = 16
const MOST_CHOICES = 8

const withoutEnding = (path: string): string => path.replace(/(?<=[^/])\.\w+$/, "")

/** The end of each path, from where they differ. An empty one takes in the folder before. */
const differing = ({ from, to }: Move): Move => {
  const [old, now] = [segmentsOf(from), segmentsOf(to)]
  const shared = Math.min(sharedLength(old, now), old.length - 1, now.length - 1)
  return { from: old.slice(shared).join("/"), to: now.slice(shared).join("/") }
}

const tableOf = (moves: ReadonlyArray<Move>): ReadonlyMap<string, ReadonlySet<string>> => {
  const table = new Map<string, Set<string>>()
  for (const { from, to } of moves) {
    const choices = table.get(from) ?? new Set()
    if (choices.size < MOST_CHOICES && mayBecome({ from, to })) table.set(from, choices.add(to))
  }
  return table
}

/** `folders` are those whose names may change in a reference too. */
export const makeFollow = (files: ReadonlyArray<Move>, folders: ReadonlyArray<Move>): Follow => {
  if (files.length === 0) return (before) => before
  const modules = files.map(({ from, to }) => ({ from: withoutEnding(from), to: withoutEnding(to) }))
  const indexes = modules.flatMap(({ from, to }) =>
    nameOf(from) === "index" ? [{ from: folderOf(from), to: nameOf(to) === "index" ? folderOf(to) : to }] : [],
  )
  const exact = new Map([...indexes, ...modules, ...files].map(({ from, to }) => [from, to]))
  const dotless = ({ from, to }: Move): Move => ({ from: from.replaceAll(".", "/"), to })
  const stems = modules.map(({ from, to }) => ({ from: nameOf(from), to: nameOf(to) }))
  const tails = tableOf([...[...files, ...modules, ...folders].map(differing), ...stems].map(dotless))
  const subjects = tableOf(
    files
      .map(({ from, to }) => ({ from: plainOf(partsOfName(from).subject), to: partsOfName(to).subject }))
      .filter(({ from, to }) => from !== plainOf(to)),
  )
  const wholeFolders = new Map(folders.map((move) => [move.from, move.to]))

  /** For a path, a dotted module or a name: each way to read a piece of it as something renamed. */
  const choicesFor = (word: string): ReadonlyArray<string> => {
    const pieces = word.split(/([./])/)
    if (pieces.length > 2 * MOST_SEGMENTS) return []
    const choices: Array<string> = []
    for (let start = 0; start < pieces.length; start += 2) {
      const piece = pieces[start] ?? ""
      const [, prefix = "", subject = "", suffix = ""] = AFFIXES.exec(piece) ?? []
      const names = [...(subjects.get(plainOf(subject)) ?? [])]
        .flatMap(spellingsOf)
        .map((name) => prefix + name + suffix)
      const put = (text: string, end: number): string =>
        [...pieces.slice(0, start), text, ...pieces.slice(end)].join("")
      for (const name of names)
        choices.push(put(name, start + 1), pieces.map((one) => (one === piece ? name : one)).join(""))
      for (let end = start + 1; end <= pieces.length; end += 2) {
        const tail = pieces.slice(start, end).join("").replaceAll(".", "/")
        for (const to of tails.get(tail) ?? []) choices.push(put(to, end), put(to.replaceAll("/", "."), end))
      }
    }
    return choices
  }

  return (before, after, place) => {
    const afterWords = after.match(WORD) ?? []
    const known = new Set(afterWords.flatMap((word, at) => [word, `${afterWords[at - 1] ?? ""} ${word}`]))
    const cache = new Map<string, ReadonlyArray<string>>()
    const readingsOf = (word: string): ReadonlyArray<string> => {
      if (!/^\.\.?\/|^\.\.$/.test(word)) return [word, ...choicesFor(word)]
      const path = resolve(folderOf(place.from), word)
      const name = (to: string): string => relative(folderOf(place.to), to) + (word.endsWith("/") ? "/" : "")
      // TypeScript imports `sum.ts` as `sum.js`.
      const ending = /\.[cm]?js$/.exec(path)?.[0]
      const module = ending && exact.get(withoutEnding(path))
      const moved = exact.get(path) ?? (module ? module + ending : undefined)
      if (moved === undefined) return [word, name(wholeFolders.get(path) ?? path), ...choicesFor(word)]
      const bare = withoutEnding(moved)
      return [moved, `${bare}.js`, bare, bare.replace(/\/index$/, "")].map(name)
    }
    let previous = ""
    return before.replace(WORD, (word) => {
      const readings = cache.get(word) ?? (word.length > LONGEST_WORD ? [word] : readingsOf(word))
      cache.set(word, readings)
      previous =
        readings.find((one) => known.has(`${previous} ${one}`)) ??
        readings.find((one) => known.has(one)) ??
        readings[0] ??
        word
      return previous
    })
  }
}

const IMPORT =
  /^(import .*["';]|import [\w.]+|from \S+ import [\w, ]+|use .*;|require(_relative)? ["'].*|\t"[\w./-]+")\s*$/
/** A class that has left a test's package needs one. */
const CLASS_IMPORT = /^import (?!static)[a-z][\w.]*\.[A-Z]\w*;?\s*$/

/** Whether two texts differ only in their imports' order, which a formatter changes after a rename. */
export const isSameButForImports = (one: string, other: string): boolean => {
  const essence = (text: string): string => {
    const lines = text.split("\n")
    const imports = lines.filter((line) => IMPORT.test(line) && !CLASS_IMPORT.test(line))
    const rest = lines.filter((line) => !IMPORT.test(line) && !CLASS_IMPORT.test(line))
    return [...imports.sort(), rest.join("\n").replace(/^(package .*)\n+/m, "$1\n")].join("\n")
  }
  return one === other || essence(one) === essence(other)
}
