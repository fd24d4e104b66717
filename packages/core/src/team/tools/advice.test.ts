import { execFileSync } from "node:child_process"
import { type Advice, adviceInWords, commandOf, explain } from "@muster/contracts"
import { expect, test } from "vitest"
import { withHint } from "./advice.ts"

const ROWS: ReadonlyArray<[Advice, shell: string, coordinator: string]> = [
  [
    { action: "resume", worker: "ada", machine: "big", to: "start it again" },
    "Run `muster resume ada@big` to start it again.",
    'Call resume_worker with {"session_id":"ada@big"} to start it again.',
  ],
  [
    { action: "close", worker: "ada", options: { force: true } },
    "Run `muster close ada --force`.",
    'Call close_workers with {"session_ids":["ada"],"force":true}.',
  ],
  [
    { action: "answer", worker: "ada", args: ["OPTION"] },
    "Run `muster answer ada OPTION`.",
    'Call answer_worker with {"session_id":"ada","answer":"OPTION"}.',
  ],
  [
    { action: "task retry", task: "cart" },
    "Run `muster task retry cart`.",
    'Call retry_tasks with {"names":["cart"]}.',
  ],
  [
    { options: { worktree: false } },
    "Try again with --no-worktree.",
    'Call spawn_workers again with {"use_worktree":false}.',
  ],
]

test.each(ROWS)("%j is a command at a shell, and a tool for a coordinator", (one, shell, coordinator) => {
  expect([adviceInWords([one]), withHint({ advice: [one] })]).toEqual([shell, { hint: coordinator }])
})

test.each<[Advice, string]>([
  [{ action: "config set", args: ["max_workers", "64"] }, "`muster config set max_workers 64`"],
  [{ action: "merge", worker: "ada", options: { check: "npm test" } }, "`muster merge ada --check 'npm test'`"],
  [{ action: "task run", machine: "big", options: { autoMerge: true } }, "`muster task run --auto-merge` on big"],
  [{ action: "ls", machine: "big" }, "`muster ls` on big"],
])("%j is the user's to run, as no tool takes all of it", (one, command) => {
  expect(withHint({ advice: [one] })).toEqual({ hint: `Ask the user to run ${command}.` })
})

test("advice without a purpose is an alternative to the one before", () => {
  const advice = [{ action: "diff", to: "read it" }, { action: "merge", to: "land it" }, { action: "close" }]
  expect(explain({ message: "It is done.", advice })).toBe(
    "It is done. Run `muster diff` to read it. Run `muster merge` to land it, or run `muster close`.",
  )
})

test("a shell takes each word of a command as it was given", () => {
  const [worker, text] = ["ada's $(cart)", '`a` "b" \\ ! *']
  const script = `muster() { printf '%s\\n' "$@"; }; ${commandOf({ action: "send", worker, args: [text, ""] })}`
  expect(execFileSync("sh", ["-c", script], { encoding: "utf8", env: {} })).toBe(`send\n${worker}\n${text}\n\n`)
})
