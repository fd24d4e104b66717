import { expect, test } from "vitest"
import { againstNow, changesOf, editsOf, type FileChange } from "./changes.ts"

const MARKS = { added: "+", removed: "-", same: " ", gap: "" }
const inBrief = (files: ReadonlyArray<FileChange>) =>
  files.map(({ path, lines }) => [path, ...lines.map(({ kind, text }) => MARKS[kind] + text)])

test("a replacement shows the lines that differ", () => {
  const edit = { file_path: "a.js", old_string: "one\ntwo", new_string: "one\ntwo\nthree" }
  expect(inBrief(changesOf(edit))).toEqual([["a.js", " one", " two", "+three"]])
  expect(inBrief(changesOf({ file_path: "b.js", content: "new\n" }))).toEqual([["b.js", "+new"]])
})

test("a patch is split by file", () => {
  const patch = "*** Begin Patch\n*** Add File: a b.txt\n+hi\n*** Update File: c.txt\n@@\n-old\n+new\n*** End Patch"
  expect(inBrief(changesOf(patch))).toEqual([
    ["a b.txt", "+hi"],
    ["c.txt", "@@", "-old", "+new"],
  ])
})

test("a file that is written whole, emptied or deleted shows what it loses", () => {
  const against = (input: unknown, text: string | null) =>
    inBrief(changesOf(input).flatMap((change) => againstNow(change, [{ path: "a", text }])))
  expect(against({ file_path: "a", content: "one\nnew" }, "one\nold\n")).toEqual([["a", " one", "-old", "+new"]])
  expect(against({ file_path: "a", content: "" }, "old\n")).toEqual([["a", "-old"]])
  expect(against("*** Begin Patch\n*** Delete File: a\n*** End Patch", "old\n")).toEqual([["a", "-old"]])
  expect(against({ file_path: "a", content: "new" }, null)).toEqual([["a", expect.stringMatching(/replaces/), "+new"]])
  const [lost, moved] = against("*** Begin Patch\n*** Update File: b\n*** Move to: a\n@@\n+new\n*** End Patch", "old\n")
  expect([lost, moved?.[0]]).toEqual([["a", "b is moved over this file.", "-old"], "b"])
})

test("the edits of OpenCode, of Codex's server and of an ACP agent are diffs too", () => {
  expect(inBrief(changesOf({ filePath: "a", oldString: "old", newString: "new" }))).toEqual([["a", "-old", "+new"]])
  const changes = [
    { path: "a", kind: { type: "add" }, diff: "-1\n" },
    { path: "b", kind: { type: "delete" }, diff: "gone\n" },
    { path: "c", kind: { type: "update", move_path: "d" }, diff: "@@ -1 +1 @@\n-old\n+new\n" },
  ]
  expect(inBrief(changesOf({ changes }))).toEqual([
    ["a", "+-1"],
    ["b", "-gone"],
    ["c", "Move to: d", "@@ -1 +1 @@", "-old", "+new"],
  ])
  const diff = { type: "diff", path: "a", oldText: "old\n", newText: "new\n" }
  expect(inBrief(changesOf({ content: [diff] }))).toEqual([["a", "-old", "+new"]])
})

test("a diff stands in for no key that holds more than it shows", () => {
  const diff = { type: "diff", path: "a", newText: "new" }
  expect(editsOf({ content: [diff, { type: "terminal" }] })).toEqual({ changes: [], keys: [] })
  expect(editsOf({ file_path: "a", content: "new", filePath: "b" }).keys).not.toContain("filePath")
})

test("a read, or a command that merely holds a patch, is no edit", () => {
  expect(changesOf({ file_path: "a.js" })).toEqual([])
  expect(changesOf("rm -r x # *** Begin Patch\n*** Add File: a\n+b")).toEqual([])
})
