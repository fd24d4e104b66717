import { reviewMessage } from "@muster/contracts"
import { execFileSync } from "node:child_process"
import { chmodSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { piecesOf, readDiff } from "./files.ts"

test.each(["true", "false"])("names, modes and lines are what git says, with core.quotePath=%s", (quoted) => {
  const dir = mkdtempSync(join(tmpdir(), "muster-review-"))
  onTestFinished(() => rmSync(dir, { recursive: true }))
  const settings = ["user.name=T", "user.email=t@example.com", `core.quotePath=${quoted}`].flatMap((one) => ["-c", one])
  const git = (...args) =>
    execFileSync("git", [...settings, ...args], { cwd: dir, env: { PATH: process.env.PATH }, stdio: "pipe" }).toString()
  const write = (name, text) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true })
    writeFileSync(join(dir, name), text)
  }
  git("init")
  const before = { "q.sql": "a\n-- old\nz", "run me.sh": "x\n", "alt ü": "moved\n", gone: "bye\n", "dos.txt": "1\r\n" }
  for (const [name, text] of Object.entries(before)) write(name, text)
  git("add", ".")
  git("commit", "-m", "Start")
  const names = ['say "hi".txt', "tab\tand\nbreak", "a b/c b/d", "b/日本語 🙂.md", "back\\slash"]
  names.forEach((name, at) => write(name, `${at}\n`))
  write("q.sql", "a\n++ new\ndiff --git a/x b/x\nz")
  write("dos.txt", "2\r\n")
  write("logo.png", Buffer.from([0, 1, 2]))
  write("empty é", "")
  chmodSync(join(dir, "run me.sh"), 0o755)
  renameSync(join(dir, "alt ü"), join(dir, "neu ö"))
  rmSync(join(dir, "gone"))
  symlinkSync("q.sql", join(dir, "link"))
  git("add", ".")

  const files = readDiff(git("diff", "--binary", "HEAD"))
  expect(files.map(({ path }) => path)).toEqual(git("diff", "--name-only", "-z", "HEAD").split("\0").slice(0, -1))
  expect(Object.fromEntries(files.map((file) => [file.path, file]))).toMatchObject({
    "run me.sh": { notes: ["mode 100644 → 100755"], lines: [] },
    "neu ö": { notes: ["renamed from alt ü"] },
    gone: { notes: ["deleted"], removed: 1, lines: [{ text: "@@ -1,1 +0,0 @@" }, { number: 1 }] },
    "logo.png": { notes: ["new", "binary"], lines: [] },
    link: { notes: ["new", "link"] },
    "dos.txt": { added: 1, removed: 1 },
    "q.sql": {
      lines: [
        { kind: "gap", text: "@@ -1,3 +1,4 @@" },
        { kind: "same", text: "a", number: 1 },
        { kind: "removed", text: "-- old", number: 2 },
        { kind: "added", text: "++ new", number: 2 },
        { kind: "added", text: "diff --git a/x b/x", number: 3 },
        { kind: "same", text: "z", number: 4 },
        { kind: "gap", text: "\\ No newline at end of file" },
      ],
    },
  })
  expect(piecesOf(files)).toHaveLength(files.length)
  expect(readDiff("")).toEqual([])
})

test("comments make one message, in the order of their files, without those that are empty", () => {
  const at = (path, line, text, isRemoved = false) => ({ path, line, text, isRemoved, quote: `  code ${line}` })
  expect(reviewMessage([at("b.js", 2, "Why?", true), at("a.js", 10, "Name it"), at("a.js", 9, " ")], "Close.")).toBe(
    "Please address this review of your changes.\n\nClose.\n\na.js:10\n> code 10\nName it\n\n" +
      "b.js:2 (a line that you removed)\n> code 2\nWhy?",
  )
})
