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
const WORTH_SAYING = /^(@@|\*\*\* Move to)/

/** Reads a patch as `apply_patch` takes it. */
const parsePatch = (patch: string): ReadonlyArray<FileChange> => {
  const files: Array<{ path: string; lines: Array<ChangeLine> }> = []
  for (const line of patch.split("\n")) {
    const path = PATCH_FILE.exec(line)?.[1]
    if (path !== undefined) files.push({ path, lines: [] })
    const kind = KINDS[line.charAt(0)]
    if (kind !== undefined) files.at(-1)?.lines.push({ kind, text: line.slice(1) })
    else if (WORTH_SAYING.test(line)) files.at(-1)?.lines.push({ kind: "gap", text: line })
  }
  return files
}

const editOf = (edit: unknown): Array<ChangeLine> => {
  const { old_string: before = "", new_string, content } = Predicate.isRecord(edit) ? edit : {}
  const after = new_string ?? content
  return Predicate.isString(before) && Predicate.isString(after) ? replacement(before, after) : []
}

/** The edits that a tool's input describes, known by its shape. None if it is anything more, such as a command. */
export const changesOf = (input: unknown): ReadonlyArray<FileChange> => {
  if (Predicate.isString(input)) return input.startsWith("*** Begin Patch") ? parsePatch(input) : []
  if (!Predicate.isRecord(input) || !Predicate.isString(input.file_path)) return []
  const edits: ReadonlyArray<unknown> = Array.isArray(input.edits) ? input.edits : [input]
  const gap: ChangeLine = { kind: "gap", text: "@@" }
  const lines = edits.flatMap((edit, at) => (at === 0 ? editOf(edit) : [gap, ...editOf(edit)]))
  // Writing nothing to a file empties it.
  return lines.length === 0 && input.content !== "" ? [] : [{ path: input.file_path, lines }]
}

const UNREAD: ChangeLine = { kind: "gap", text: "This replaces whatever the file holds, which can't be shown here." }

/** A change that gives a whole file, against what that file holds now. */
export const againstNow = (change: FileChange, replaced: ReadonlyArray<ReplacedFile>): FileChange => {
  const now = replaced.find(({ path }) => path === change.path)
  if (now === undefined) return change
  if (now.text === null) return { ...change, lines: [UNREAD, ...change.lines] }
  const after = change.lines.map(({ kind, text }) => (kind === "added" ? `${text}\n` : "")).join("")
  return { ...change, lines: replacement(now.text, after) }
}
