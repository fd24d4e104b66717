import { describe, expect, test } from "vitest"
import { readTaskFile } from "./read.ts"

const read = (text: string, name?: string, defaults = {}) => readTaskFile({ text, name, defaults })
const requests = (...args: Parameters<typeof read>) => {
  const { drafts, problems } = read(...args)
  expect(problems).toEqual([])
  return drafts.map(({ request }) => request)
}
const problems = (text: string, name = "t.yml") =>
  read(text, name).problems.map(({ line, message }) => `${line}: ${message}`)

describe("YAML", () => {
  const clean = [
    { name: "1", prompt: "Add prices", autoMerge: true, model: "5.10" },
    { name: "no", prompt: "Add a total", autoMerge: true, after: ["1"] },
  ]
  const plain = `tasks:\n  - name: 1\n    prompt: Add prices\n    auto-merge: true\n    model: 5.10\n  - name: no\n    prompt: Add a total\n    auto-merge: true\n    after: [1]\n`

  test.each([
    ["a plain list", plain],
    ["a mark and Windows line ends", `\ufeff${plain.replaceAll("\n", "\r\n")}`],
    [
      "other spellings of keys and switches",
      plain.replace("auto-merge: true", "Auto_Merge: Yes").replace("auto-merge", "autoMerge"),
    ],
    ["one name for a list, and blank keys and items", `${plain.replace("[1]", "1")}    check:\n  -\n`],
    ["a list at the top", plain.replace("tasks:\n", "---\n")],
    [
      "a map by name, with defaults",
      "defaults: {auto-merge: on}\ntasks:\n  1: {prompt: Add prices, model: 5.10}\n  no:\n    prompt: Add a total # soon\n    after: 1,\n",
    ],
    [
      "anchors",
      "x-all: &all {auto-merge: true}\ntasks:\n- {<<: *all, name: 1, prompt: Add prices, model: 5.10}\n- {<<: *all, name: no, prompt: Add a total, after: 1}",
    ],
    ["JSON", JSON.stringify({ tasks: clean }, null, "\t")],
  ])("reads %s, whatever the file is called", (_, text) => {
    expect(requests(text, "backlog.yml")).toEqual(clean)
    expect(requests(text)).toEqual(clean)
  })

  test("a task's own key comes before the caller's options, and those before the file's defaults", () => {
    const text = "defaults: {agent: a, model: m}\ntasks:\n- One\n- {prompt: Two, agent: c}"
    expect(requests(text, "t.yml", { agent: "b", model: undefined })).toEqual([
      { prompt: "One", agent: "b", model: "m" },
      { prompt: "Two", agent: "c", model: "m" },
    ])
  })

  test.each([
    ["tasks:\n- prompt: a\n  afer: b", /^3: Unknown key "afer". Did you mean "after"\?$/],
    ["task:\n- a", /^1: Unknown key "task". Did you mean "tasks"/],
    ["tasks:\n- prompt: a\n  prompt: b", /^3: Duplicate key "prompt"\.$/],
    ["tasks:\n- prompt: a\n  auto-merge: yes\n  auto_merge: no", /^4: "auto_merge" is given twice/],
    ["tasks:\n- prompt: a\n  auto-merge: maybe", /^3: "auto-merge" must be true or false/],
    ["tasks:\n- a\n- name: b", /^3: This task has no "prompt"/],
    ["tasks:\n- prompt: Fix issue #12 now", /^2: YAML drops all from " #" on/],
    ["tasks:\n- Fix the cart: it is wrong", /^2: Unknown key "Fix the cart".*in quotes/],
    ["tasks:\n- prompt: Fix: it", /^2: This is not valid YAML.*in quotes/],
    ["tasks:\n  prompt: a", /^1: "tasks" must be a list/],
    ["tasks:\n- a\n- caf\ufffd", /^3: This is not UTF-8/],
    ["tasks:\n- a\n---\ntasks:\n- b", /^3: A second YAML document/],
    ["# nothing", /has no task to do/],
  ])("refuses %j", (text, expected) => expect(problems(text)).toEqual([expect.stringMatching(expected)]))

  test("refuses a file over 5 MB", () => expect(problems("é".repeat(2_500_001))[0]).toMatch(/limit of 5 MB/))
})

describe("Markdown", () => {
  const prompts = (text: string) => requests(text, "todo.md").map(({ prompt }) => prompt)

  test.each([
    "- One\n- Two",
    "# Tonight\r\n\r\nSome words.\r\n\r\n1. One  \r\n\r\n2) Two\r\n\r\nThe end.",
    "---\ntitle: x\ntags:\n- no\n---\n* [ ] One\n* [x] Done\n  - with this\n* [ ] Two\n* [ ]\n\n* * *",
    "Tasks:\n\t•\tOne\n\t•\u00a0Two",
    "## A\n- One\n## B\n - Two\n<!--\n- Not now\n-->\n\n```\n- code\n```",
  ])("reads %j", (text) => expect(prompts(text)).toEqual(["One", "Two"]))

  test("an item keeps all that is below it", () => {
    const text = "- One\nwrapped\n- Two:\n  - a\n    - b\n\n  ```\n- c\n  ```\n- Three\n\n  More"
    expect(prompts(text)).toEqual(["One\nwrapped", "Two:\n  - a\n    - b\n\n  ```\n- c\n  ```", "Three\n\nMore"])
  })

  test("refuses more than 10,000 tasks at the first that is over", () =>
    expect(problems("- a\n".repeat(50_000), "t.md")).toEqual(["10001: This is over the limit of 10000 tasks."]))

  test("refuses what would lose a task unseen", () => {
    expect(problems("- One\n-Two", "t.md")).toEqual([expect.stringMatching(/^2: .*put a space/)])
    expect(problems("- One\n\n```\n- Two", "t.md")).toEqual(["3: This code block is never closed."])
  })
})
