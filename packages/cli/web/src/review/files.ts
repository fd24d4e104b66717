import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff"
import type { ChangeLine } from "../conversation/changes.ts"

export interface NumberedLine extends ChangeLine {
  /** In the new file or, for a line that was removed, in the old one. A gap has none. */
  readonly number?: number
}

export interface ChangedFile {
  readonly path: string
  /** What git says of the file as a whole. */
  readonly notes: ReadonlyArray<string>
  readonly lines: ReadonlyArray<NumberedLine>
  readonly added: number
  readonly removed: number
}

const MODES: Readonly<Record<string, string>> = { "100755": "executable", "120000": "link", "160000": "submodule" }

const linesOf = ({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): Array<NumberedLine> => {
  let [before, after] = [oldStart, newStart]
  // The parser counts an empty side from 1, where git counts it from 0.
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`
  const numbered = lines.map((line): NumberedLine => {
    const text = line.slice(1)
    if (line.startsWith("\\")) return { kind: "gap", text: line }
    if (line.startsWith("-")) return { kind: "removed", text, number: before++ }
    if (line.startsWith("+")) return { kind: "added", text, number: after++ }
    before++
    return { kind: "same", text, number: after++ }
  })
  return [{ kind: "gap", text: `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@` }, ...numbered]
}

const withoutPrefix = (name: string = ""): string => name.replace(/^[ab]\//, "")

const notesOf = (patch: StructuredPatch, isBinary: boolean): Array<string> => {
  const { isCreate, isDelete, isRename, isCopy, oldMode, newMode } = patch
  const from = withoutPrefix(patch.oldFileName)
  return [
    isCreate && "new",
    isDelete && "deleted",
    isRename && `renamed from ${from}`,
    isCopy && `copied from ${from}`,
    oldMode && newMode ? `mode ${oldMode} → ${newMode}` : MODES[oldMode ?? newMode ?? ""],
    isBinary && "binary",
  ].flatMap((note) => note || [])
}

/** The files of a diff of git's. */
export const readDiff = (diff: string): ReadonlyArray<ChangedFile> =>
  // File by file, as the parser passes over the line that marks a binary patch.
  diff.split(/(?<=\n)(?=diff --git )/).flatMap((text) =>
    parsePatch(text)
      .filter(({ isGit }) => isGit)
      .map((patch) => {
        const lines = patch.hunks.flatMap(linesOf)
        return {
          path: withoutPrefix(patch.isDelete ? patch.oldFileName : patch.newFileName),
          notes: notesOf(patch, patch.isBinary || text.includes("\nGIT binary patch\n")),
          lines,
          added: lines.filter(({ kind }) => kind === "added").length,
          removed: lines.filter(({ kind }) => kind === "removed").length,
        }
      }),
  )

/** A stretch of one file: the unit in which a diff is drawn. */
export interface Piece {
  readonly file: ChangedFile
  /** The index of its first line. */
  readonly start: number
  readonly lines: ReadonlyArray<NumberedLine>
}

/** Few enough to draw within a frame. */
const LINES_PER_PIECE = 30

export const piecesOf = (files: ReadonlyArray<ChangedFile>): ReadonlyArray<Piece> =>
  files.flatMap((file) =>
    Array.from({ length: Math.ceil(file.lines.length / LINES_PER_PIECE) || 1 }, (_, at) => {
      const start = at * LINES_PER_PIECE
      return { file, start, lines: file.lines.slice(start, start + LINES_PER_PIECE) }
    }),
  )
