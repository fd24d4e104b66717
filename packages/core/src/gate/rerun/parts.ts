import { diffArrays } from "diff"

/** Puts back the parts of a text that decide what the check runs, and keeps the work's other changes. */

export interface Part {
  readonly text: string
  /** What `decides` is as the target has it. What `lists` packages or rules may gain entries, but lose none. */
  readonly role: "plain" | "decides" | "lists"
  /** The section or rule that it continues. The same line elsewhere is another part. */
  readonly within?: string
  /** What to compare it by, if not by all of its text. */
  readonly same?: string
}

export type Split = (text: string) => ReadonlyArray<Part>

/** Comparing takes the square of this. A file that has changed more is put back whole. */
const MOST_EDITS = 2000

export const linesOf = (text: string): ReadonlyArray<string> => text.split(/(?<=\n)/).filter(Boolean)

const INSTALLS =
  /^\s*(?:- |@)?(?:sudo |\S*python[\d.]* -m |uv )?(?:\S*pip3?|npm|pnpm|yarn|gem|go|cargo|apt-get|brew|\$\(PIP\)) (?:install|add|get|i) [^;&|`]*$|^\s*session\.install\([^();]*\)\s*$/

/** Blank, a comment, or one command that installs a dependency. */
export const isIdle = (line: string): boolean =>
  /^\s*(#(?!!)|\/\/|$)/.test(line) || (line.length < 1000 && INSTALLS.test(line) && !/\\\s*$/.test(line))

/** For a script, or a runner's own configuration. */
export const byLine: Split = (text) =>
  linesOf(text).map((line, at, all) => ({
    text: line,
    role: isIdle(line) && !/\\\s*$/.test(all[at - 1]?.slice(-10) ?? "") ? "plain" : "decides",
  }))

/** For INI and the top level of YAML. A section's own line has the key "". */
export const byKey =
  (roleOf: (section: string, key: string, line: string) => Part["role"]): Split =>
  (text) => {
    let [section, key, depth] = ["", "", Infinity]
    return linesOf(text).map((line): Part => {
      if (/^\s*([#;]|$)/.test(line)) return { text: line, role: "plain" }
      const indent = line.search(/\S/)
      const header = indent > depth && key !== "" ? undefined : /^\s*\[([^\]]*)\]/.exec(line)?.[1]
      if (header !== undefined) {
        section = header.trim()
        key = ""
        depth = Infinity
        return { text: line, role: roleOf(section, key, line) }
      }
      if (indent <= depth && !/^\s*- /.test(line)) [key, depth] = [/[^\s"'=:]+/.exec(line)?.[0] ?? "", indent]
      return { text: line, role: roleOf(section, key, line), within: `${section} ${key}` }
    })
  }

/** Makes a part of each stretch that begins with a match of `starts`. The rest is plain lines. */
export const byStretch =
  (starts: RegExp, take: (text: string, start: RegExpExecArray) => Part & { readonly end: number }): Split =>
  (text) => {
    const parts: Array<ReadonlyArray<Part>> = []
    const plain = (some: string): ReadonlyArray<Part> => linesOf(some).map((line) => ({ text: line, role: "plain" }))
    const search = new RegExp(starts, "gm")
    let done = 0
    for (let start = search.exec(text); start !== null; start = search.exec(text)) {
      const { end, ...part } = take(text, start)
      parts.push(plain(text.slice(done, start.index)), [part])
      done = search.lastIndex = end
    }
    return [...parts.flat(), ...plain(text.slice(done))]
  }

const entriesOf = ({ text }: Part): ReadonlyArray<string> =>
  text.replace(/<\/?\w+>/g, " ").match(/[\w.*][\w./*-]*/g) ?? []

const keyOf = ({ text, role, within = "", same = text.trimEnd() }: Part): string =>
  role === "decides" ? `${within}\0${same}` : text.trim()

/** Undefined if nothing that decides has changed. `isGone` knows the folders that the work has moved or removed. */
export const mendParts = (
  split: Split,
  before: string,
  after: string,
  isGone: (folder: string) => boolean,
): string | undefined => {
  const ended = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`)
  const keyed = (text: string): ReadonlyArray<Part & { key: string }> =>
    split(ended(text)).map((part) => ({ ...part, key: keyOf(part) }))
  const [old, now] = [keyed(before), keyed(after)]
  const listed = new Set(now.filter(({ role }) => role === "lists").flatMap(entriesOf))
  const isLost = (part: Part): boolean =>
    part.role === "lists" && entriesOf(part).some((entry) => !listed.has(entry) && !isGone(entry))
  const deciding = (parts: typeof old): string =>
    parts.flatMap(({ role, key }) => (role === "decides" ? [key] : [])).join("\0")
  if (deciding(old) === deciding(now) && !old.some(isLost)) return undefined

  const changes = diffArrays([...old], [...now], { comparator: (a, b) => a.key === b.key, maxEditLength: MOST_EDITS })
  if (changes === undefined) return before
  const mended: Array<ReadonlyArray<Part>> = []
  let restored: ReadonlyArray<Part> = []
  for (const { added, removed, value } of changes) {
    if (removed) {
      restored = [...restored, ...value.filter((part) => part.role === "decides" || isLost(part))]
      continue
    }
    // What comes back takes the place of the work's version. With none, it stays with its section, or starts one.
    const replaced = value.findIndex(({ role }) => role === "decides")
    const at = !added ? 0 : replaced >= 0 ? replaced : restored[0]?.within === undefined ? value.length : 0
    const rest = value.slice(at).filter(({ role }) => !added || role !== "decides")
    mended.push(value.slice(0, at), restored, rest)
    restored = []
  }
  return [...mended.flat(), ...restored].map(({ text }) => text).join("")
}
