import type { ReplacedFile } from "@muster/contracts"
import { diffLines } from "diff"
import { Predicate } from "effect"

export interface ChangeLine {
  readonly kind: "added" | "removed" | "same" | "gap"
  readonly text: string
}

export interface FileChange {
  readonly path: string
  readonly lines: ReadonlyArray<ChangeLine>
  readonly movesTo?: string
}

/** Past this many differing lines an edit is shown as all out and all in, which takes no time to work out. */
const MAX_EDIT_LENGTH = 500

const linesOf = (kind: ChangeLine["kind"], text: string): Array<ChangeLine> =>
  text === ""
    ? []
    : text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => ({ kind, text: line }))

const replacement = (before: string, after: string): Array<ChangeLine> =>
  diffLines(before, after, { maxEditLength: MAX_EDIT_LENGTH, ignoreNewlineAtEof: true })?.flatMap(
    ({ added, removed, value }) => linesOf(added ? "added" : removed ? "removed" : "same", value),
  ) ?? [...linesOf("removed", before), ...linesOf("added", after)]

const KINDS: Readonly<Record<string, ChangeLine["kind"]>> = { "+": "added", "-": "removed", " ": "same" }
const PATCH_FILE = /^\*\*\* (?:Add|Update|Delete) File: (.*)$/
const PATCH_MOVE = /^\*\*\* Move to: (.*)$/

/** Reads a patch as `apply_patch` takes it. */
const parsePatch = (patch: string): ReadonlyArray<FileChange> => {
  const files: Array<{ path: string; lines: Array<ChangeLine>; movesTo?: string }> = []
  for (const line of patch.split("\n")) {
    const [path, movesTo] = [PATCH_FILE, PATCH_MOVE].map((header) => header.exec(line.trimEnd())?.[1])
    if (path !== undefined) files.push({ path, lines: [] })
    const [file, kind] = [files.at(-1), KINDS[line.charAt(0)]]
    if (file && movesTo !== undefined) file.movesTo = movesTo
    if (kind !== undefined) file?.lines.push({ kind, text: line.slice(1) })
    else if (line.startsWith("@@") || movesTo !== undefined) file?.lines.push({ kind: "gap", text: line })
  }
  return files
}

type Fields = Readonly<Record<string, unknown>>

/** The edits in a tool's input, and the keys of which they show all. */
export interface Edits {
  readonly changes: ReadonlyArray<FileChange>
  readonly keys: ReadonlyArray<string>
}

const NONE: Edits = { changes: [], keys: [] }
const fieldsOf = (value: unknown): Fields => (Predicate.isRecord(value) ? value : {})

const ofOneFile = (input: Fields, pathKey: string, beforeKey: string, afterKey: string): Edits | undefined => {
  const path = input[pathKey]
  if (!Predicate.isString(path)) return undefined
  const editOf = (edit: Fields): Array<ChangeLine> => {
    const [before, after] = [edit[beforeKey] ?? "", edit[afterKey] ?? edit.content]
    return Predicate.isString(before) && Predicate.isString(after) ? replacement(before, after) : []
  }
  const edits = Array.isArray(input.edits) ? input.edits.map(fieldsOf) : [input]
  const gap: ChangeLine = { kind: "gap", text: "@@" }
  const lines = edits.flatMap((edit, at) => (at === 0 ? editOf(edit) : [gap, ...editOf(edit)]))
  // Writing nothing to a file empties it.
  if (lines.length === 0 && input.content !== "") return undefined
  return { changes: [{ path, lines }], keys: [pathKey, beforeKey, afterKey, "content", "edits"] }
}

/** As `codex app-server` gives a file: whole if it is added or deleted, and otherwise as hunks. */
const listedChange = ({ path, kind, diff }: Fields): FileChange | undefined => {
  const { type, move_path: moved } = fieldsOf(kind)
  if (!Predicate.isString(path) || !Predicate.isString(diff)) return undefined
  if (type === "add") return { path, lines: linesOf("added", diff) }
  if (type === "delete") return { path, lines: linesOf("removed", diff) }
  if (type !== "update") return undefined
  const lines = linesOf("gap", diff).map((line): ChangeLine => {
    const kind = KINDS[line.text.charAt(0)]
    return kind === undefined ? line : { kind, text: line.text.slice(1) }
  })
  if (!Predicate.isString(moved)) return { path, lines }
  return { path, lines: [{ kind: "gap", text: `Move to: ${moved}` }, ...lines], movesTo: moved }
}

const acpChange = ({ type, path, oldText, newText }: Fields): FileChange | undefined =>
  type === "diff" && Predicate.isString(path) && Predicate.isString(newText)
    ? { path, lines: replacement(Predicate.isString(oldText) ? oldText : "", newText) }
    : undefined

/** A list that holds anything else is left to be shown as it is. */
const ofList = (input: Fields, key: string, read: (item: Fields) => FileChange | undefined): Edits | undefined => {
  const list = input[key]
  const changes = Array.isArray(list) ? list.map((item) => read(fieldsOf(item))) : []
  return changes.length > 0 && changes.every(Predicate.isNotUndefined) ? { changes, keys: [key] } : undefined
}

/** The edits that a tool's input describes, known by its shape. None if it is anything more, such as a command. */
export const editsOf = (input: unknown): Edits => {
  if (Predicate.isString(input))
    return input.startsWith("*** Begin Patch") ? { ...NONE, changes: parsePatch(input) } : NONE
  const fields = fieldsOf(input)
  return (
    ofOneFile(fields, "file_path", "old_string", "new_string") ??
    ofOneFile(fields, "filePath", "oldString", "newString") ??
    ofList(fields, "changes", listedChange) ??
    ofList(fields, "content", acpChange) ??
    NONE
  )
}

export const changesOf = (input: unknown): ReadonlyArray<FileChange> => editsOf(input).changes

const UNREAD: ChangeLine = { kind: "gap", text: "This replaces whatever the file holds, which can't be shown here." }

/** A change that gives a whole file, against what that file holds now. A move comes after the file that it destroys. */
export const againstNow = (change: FileChange, replaced: ReadonlyArray<ReplacedFile>): ReadonlyArray<FileChange> => {
  if (change.movesTo === change.path) return [change]
  const now = replaced.find(({ path }) => path === (change.movesTo ?? change.path))
  if (now === undefined) return [change]
  if (change.movesTo !== undefined) {
    const lost = now.text === null ? [UNREAD] : linesOf("removed", now.text)
    return [
      { path: now.path, lines: [{ kind: "gap", text: `${change.path} is moved over this file.` }, ...lost] },
      change,
    ]
  }
  if (now.text === null) return [{ ...change, lines: [UNREAD, ...change.lines] }]
  const after = change.lines.map(({ kind, text }) => (kind === "added" ? `${text}\n` : "")).join("")
  return [{ ...change, lines: replacement(now.text, after) }]
}
