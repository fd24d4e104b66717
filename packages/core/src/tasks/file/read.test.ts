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
    ["tasks:\n- a\n- #12", /^3: YAML takes this for a comment/],
    ["# nothing", /has no task to do/],
  ])("refuses %j", (text, expected) => expect(problems(text)).toEqual([expect.stringMatching(expected)]))

  test("an item that is only an issue's number or address is that issue", () => {
    const url = "https://example.com/team/shop/issues/7"
    const issues = [{ issue: 12 }, { issue: url }, { issue: 3 }]
    expect(requests(`tasks:\n- "#12"\n- ${url}\n- issue: 3`)).toEqual(issues)
    expect(requests(`- [ ] #12\n- [ ] [#7](${url})\n- [ ] Issue 3\n- [ ] Fix #4`)).toEqual([
      ...issues,
      { prompt: "Fix #4" },
    ])
  })

  test.each([
    "  defaults:\n    auto-merge: true\n  tasks:\n    - Add prices",
    "Tasks:\n- agent: codex\n  prompt: Add prices\n  auto-merge: true",
  ])("knows pasted YAML from Markdown: %j", (text) =>
    expect(requests(text)).toMatchObject([{ prompt: "Add prices", autoMerge: true }]),
  )

  test("takes only the allowed keys", () => {
    const file = { text: "defaults: {check: x}\ntasks:\n- {prompt: a, auto-merge: yes}", allowedKeys: ["prompt"] }
    expect(readTaskFile(file).problems.map(({ line }) => line)).toEqual([1, 3])
  })

  test.each([
    ["package.json", '{"name": "shop", "scripts": {"test": "true"}, "files": ["a"]}'],
    ["play.yml", "tasks:\n- {name: a, shell: x}\n- {name: b, copy: y}"],
    ["tasks.csv", "id,title\n- 1,a"],
  ])("says in one sentence that %s is no plan", (name, text) =>
    expect(problems(text, name)).toEqual([expect.stringMatching(/is no plan that muster knows.*task plan/)]),
  )

  test("refuses a file over 5 MB", () => expect(problems("é".repeat(2_500_001))[0]).toMatch(/limit of 5 MB/))
})
