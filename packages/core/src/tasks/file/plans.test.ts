import { describe, expect, test } from "vitest"
import { readTaskFile } from "./read.ts"

const read = (text: string, name = "plan.md") => {
  const reading = readTaskFile({ text, name })
  expect(reading.problems).toEqual([])
  return reading
}
const prompts = (text: string, name?: string) => read(text, name).drafts.map(({ request }) => request.prompt!)
const own = (text: string) => prompts(text).map((prompt) => prompt.split("\n\n---\n")[0])
const wordOf = (title = "") => /[A-Z][a-z]+(?=\W*$|\s\()/.exec(title)?.[0] ?? title

/** Each task by the last word of its title, with those that it follows: `Cart<Prices,Taxes`. */
const shape = (text: string, name?: string) => {
  const { drafts } = read(text, name)
  const words = drafts.map(({ title }) => wordOf(title))
  const follows = drafts.map(({ follows = [] }) => follows.flatMap(([first, last]) => words.slice(first, last + 1)))
  return words.map((word, at) => (follows[at]!.length > 0 ? `${word}<${follows[at]}` : word)).join(" ")
}
const leftOut = (text: string, name?: string) =>
  read(text, name).leftOut!.map(({ text, reason }) => `${wordOf(text)} ${reason}`)
const problems = (text: string, name = "plan.md") =>
  readTaskFile({ text, name }).problems.map(({ line, message }) => `${line}: ${message}`)

describe("a list", () => {
  test.each([
    "- One\n- Two",
    "# Tonight\r\n\r\nSome words.\r\n\r\n1. One  \r\n\r\n2) Two\r\n\r\nThe end.",
    "---\ntitle: x\ntags:\n- no\n---\n* [ ] One\n* [x] Done\n  - with this\n* [ ] Two\n* [ ]\n\n* * *",
    "Tasks:\n\t•\tOne\n\t•\u00a0Two",
    "## A\n- One\n## B\n - Two\n<!--\n- Not now\n-->\n\n```\n- code\n```",
    "      - [ ] One\n      - [] Two",
    "[ ] One\n-[ ] Two\n[X] Three",
    "☐ One\n☑ Gone\n- ⬜ Two",
    "<details>\n- [ ] One\n</details>\n\n- [ ]* Two",
    "# Ideas\n- One\n- Two\n## Notes\n- Be brief",
    "Rules:\n- Be brief\n\nTo do:\n- One\n- Two\n\nOut of scope:\n- Three",
    "##\u00a0To\u00a0do\n-\u00a0One\n\u001b[32m- Two\u001b[0m\n##Out\u00a0of scope\n- Three",
    "## Blocked users\n- [ ] One\n## Future-proof the API\n- [ ] Two",
    "## Story 2 - Complete Tasks\n- [ ] One\n## Docs & Changelog\n### Blocked & muted users\n- [ ] Two",
    "## Phase 1 ✅\n- Zero\n## Phase 2\n- One\n- Two\n## ~~Phase 3: Rewrite~~\n- Three\n## Changelog\n- Four",
    "# Design\n## Parts\n- A cache\n```\na\n```\n## Tasks\n- One\n- Two\n```\nb\n```",
  ])("gives two tasks: %j", (text) => expect(own(text)).toEqual(["One", "Two"]))

  test("an item keeps all that is below it", () => {
    const text = "- One\nwrapped\n- Two:\n  - a\n    - b\n\n  ```\n  - c\n  ```\n\n1. Three\n  - d\n\n  More"
    expect(prompts(text)).toEqual(["One\nwrapped", "Two:\n- a\n  - b\n\n```\n- c\n```", "Three\n- d\n\nMore"])
    expect(prompts("- [ ] One\n  - [ ] a\n  - [x] b")).toEqual(["One\n- [ ] a\n- [x] b"])
  })

  test("says what it leaves out, and why", () => {
    const text = `- [x]* Ticked\n- [-] Begun\n- [ ] ~~Struck~~\n- [ ] Marked ✅\n- [ ] Shelved (deferred)\n- Plain
- [ ] Open\n\n~~~\n- [ ] Sample\n~~~\n## 🚧 In progress\n- [ ] Busy\n## Out of scope\n- Rewrite\n### Deeper\n- [ ] Port`
    expect(prompts(text).join()).not.toMatch(/Ticked|Begun|Struck|Sample|Busy|Rewrite|Port/)
    expect(leftOut(text).join(", ")).toBe(
      "Ticked done, Begun under-way, Struck ruled-out, Marked done, Shelved ruled-out, Plain note, Sample note, " +
        "Busy under-way, Rewrite ruled-out, Port ruled-out",
    )
  })

  test("an agent is told its headings and the ground rules, but not the other items", () => {
    const filler = `## Background\n${"Long ago.\n".repeat(2000)}`.repeat(3)
    const text = `# Shop\n${filler}## Cart\nPrices are in cents.\n- [ ] Sum\n## Mail\nUse SMTP.\n- [ ] Send\n## Rules\n- Use tabs`
    const [sum] = prompts(text)
    expect(sum).toMatch(/^Sum\n\n---\n.*under: Shop > Cart\..*Use tabs.*in cents/s)
    expect([sum!.length < 9000, /SMTP|Send/.test(sum!)]).toEqual([true, false])
  })

  test("takes criteria and priorities", () => {
    const text = `## High priority\n- [ ] One\n  - Acceptance:\n    - [ ] It adds\n  - Mind the tax
## Low priority\n- [ ] Two\n\n**Done when:**\n- It is sent`
    expect(read(text).drafts.map(({ request }) => request)).toMatchObject([
      { criteria: ["It adds"], priority: 1 },
      { criteria: ["It is sent"], priority: -1 },
    ])
  })

  test.each([
    ["- One\n-Two", /^2: .*put a space/],
    ["- One\n\n```\n- Two", /^3: This code block is never closed/],
    ["- One\n\n<!--\n- Two", /^3: This comment is never closed/],
    ["- [ ] One\n\n| Task | Done |\n|-|-|\n| Two | [ ] |", /^5: If this is a task.*task plan/],
    ["## 1.1 Cart\n- a.ts\n## 1.2 Mail\n- b.ts", /^2: .*tasks or descriptions.*task plan/],
    ["## Task 1: Cart\nWords.\n## More\n- [ ] Lint", /^1: "Task 1: Cart" has no tick box.*task plan/],
    ["## Changes\n- a.ts\n## Success criteria\n- [ ] It builds", /^4: The only tick boxes.*task plan/],
    [`${"- ".repeat(30)}a\n- b`, /^1: This is nested over the limit/],
    ["- [ ] T1 One\n- [ ] T2 Two (depends on T7)", /^2: This depends on "T7"/],
    ["- [x] One\n- Two", /no task to do: its items are done, or notes/],
    ["- a\n".repeat(10_500), /^10001: This is over the limit of 10000 tasks/],
    ["\n".repeat(200_000), /^100001: .*limit of 100000 lines/],
  ])("refuses case %#", (text, expected) => expect(problems(text)).toEqual([expect.stringMatching(expected)]))
})

describe("order", () => {
  test.each([
    ["none in a plain list", "## Cart\n- [ ] Sum\n- [ ] Tax\n## Mail\n- [ ] Send", "Sum Tax Send"],
    ["a checklist last", "## Tasks\n- [ ] Sum\n- [ ] Tax\n## Success criteria\n- [ ] Green", "Sum Tax Green<Sum,Tax"],
    ["numbers", "1. Sum\n2. Tax\n3. Send", "Sum Tax<Sum Send<Tax"],
    [
      "phases, past one that is done",
      "## Phase 1\n- [ ] Sum\n- [ ] Tax\n## Phase 2\n- [x] Old\n## Phase 3\n- [ ] Send\n- [ ] Log\n## Polish\n- [ ] Tidy",
      "Sum Tax Send<Sum,Tax Log<Sum,Tax Tidy<Send,Log",
    ],
    ["now and next", "## Now\n- Sum\n## Next\n- Tax", "Sum Tax<Sum"],
    ["an order in the prose", "# Plan\n## Work\n- [ ] Sum\n- [ ] Tax\n## Rules\n- Go top to bottom", "Sum Tax<Sum"],
    ["the open parts of a ticked parent", "- [x] Cart\n  - [x] Old\n  - [ ] Sum\n- [x] Mail\n  - [ ] Gone", "Sum"],
    ["phases in bold", "**Phase 1**\n\n- Sum\n\n**Phase 2**\n\n- Tax", "Sum Tax<Sum"],
    ["phases as items", "- Phase 1\n  - Sum\n  - Tax\n- Phase 2\n  - Send", "Sum Tax Send<Sum,Tax"],
    [
      "spec-kit's ids and [P]",
      `## Phase 1: Setup\n- [ ] T001 Init\n- [ ] T002 [P] Lint\n- [ ] T003 [P] [US1] Format\n- [ ] T004 Build
## Phase 2\n### Tests\n- [ ] T005 [P] Probe\n### Code\n- [ ] T006 [P] Sum\n- [ ] T007 [P] Tax (depends on T006, FR-2)
## Validation Checklist\n- [ ] Covered`,
      "Init Lint<Init Format<Init Build<Lint,Format Probe<Build Sum<Probe Tax<Probe,Sum",
    ],
    [
      "Kiro's steps, under their parent or beside it",
      `- [x] 1. Base\n  - [x] 1.1 Old\n- [-] 2. Cart\n  - [ ] 2.1 Sum\n    - _Requirements: 3.1_\n  - [ ]* 2.2 Probe
- [ ] 3. Mail\n- [ ] 3.1 Send\n- [ ] 4. Logs\n  - Keep a week\n- [ ]* 4.1 Check\n- [ ] 5. Empty\n  - [x] 5.1 Gone`,
      "Sum Probe<Sum Send<Probe Logs<Send Check<Logs",
    ],
    [
      "headings whose boxes are their steps",
      `### Task 1: Sum\n- [ ] **Step 1: Write a test**\n- [ ] **Step 2: Commit**\n### Task 2: Old\n- [x] Step 1: Go
### Task 3: Tax\nWords.\n### US-004: Send\n**Acceptance Criteria:**\n- [ ] It arrives`,
      "Sum Tax<Sum Send<Tax",
    ],
    [
      "phases whose boxes only say how to check them",
      `## Phase 1: Sum\n### Changes\n- a.ts\n### Success Criteria\n#### Automated Verification:\n- [ ] It builds
## Phase 2: Tax\nWords.\n## Verification\n- [ ] All is well`,
      "Sum Tax<Sum",
    ],
    [
      "steps under parents that have no order",
      "- [ ] A\n  1. [ ] Sum\n  2. [ ] Tax\n- [ ] B\n  1. [ ] Send",
      "Sum Tax<Sum Send",
    ],
    [
      "phases, whatever their prose says",
      "## Phase 1\nAll else depends on phase 2.\n- Sum\n## Phase 2\n- Tax",
      "Sum Tax<Sum",
    ],
    ["boxes in headings", "## [x] Old\n## [ ] Sum\n- a detail\n## [ ] Tax", "Sum Tax"],
    [
      "dependencies by range, by phase and ahead",
      `## Phase 1\n- [ ] A-1 Sum (after 3 tries)\n- [ ] A-2 Tax\n  - **Depends on**: A-3\n- [ ] A-3 Log\n- [ ] A-4 Send (blocked by A-1–A-3)`,
      "Sum Tax<Log Log Send<Sum,Tax,Log",
    ],
    ["numbers that a dependency overrules", "1. Sum (depends on 2)\n2. Tax\n3. Log", "Sum<Tax Tax Log"],
  ])("%s", (_, text, expected) => expect(shape(text)).toBe(expected))

  test("a Ralph loop's items go one after another", () =>
    expect(shape("## High\n- [ ] Sum\n- [ ] Tax\n## Low\n- [ ] Log", "@fix_plan.md")).toBe("Sum Tax<Sum Log<Tax"))

  test("what depends on an item that is under way waits with it", () => {
    const text =
      "- [-] A1 Sum\n- [ ] A2 Tax (depends on A1)\n- [ ] A3 Send (depends on A2)\n- [x] A4 Old\n- [ ] A5 Log (after A4)"
    expect([shape(text), leftOut(text)]).toEqual(["Log", ["Sum under-way", "Tax waits", "Send waits", "Old done"]])
  })
})

describe("other tools' files", () => {
  const story = (id: string, title: string, more = {}) => ({ id, title, passes: false, ...more })
  const prd = (...userStories: Array<object>) => JSON.stringify({ description: "A shop", userStories }, null, 2)

  test("Ralph's stories go one by one, by priority, unless they give their dependencies", () => {
    const text = prd(
      story("S1", "Tax", { priority: 2, acceptanceCriteria: ["It rounds"], files: ["tax.ts"] }),
      story("S2", "Sum", { priority: 1 }),
      story("S3", "Old", { passes: true }),
    )
    expect(shape(text, "prd.json")).toBe("Sum Tax<Sum")
    expect(read(text, "").drafts[1]!.request).toEqual({
      prompt: expect.stringMatching(/^S1: Tax.*tax\.ts.*A shop/s),
      criteria: ["It rounds"],
      priority: -1,
    })
    expect(shape(prd(story("a", "Sum"), story("b", "Log"), story("c", "Tax", { dependsOn: ["a"] })))).toBe(
      "Sum Log Tax<Sum",
    )
    expect(read('[{"description": "Sum", "steps": ["Open"], "passes": false}]').drafts[0]!.request.criteria).toEqual([
      "Open",
    ])
    expect(problems(prd(story("a", "Sum", { dependsOn: ["z"] })))).toEqual([
      expect.stringMatching(/^4: .*depends on "z"/),
    ])
    expect(problems(prd(story("a", "Sum")).replace("false", "false,"))).toEqual([
      expect.stringMatching(/^8: .*not valid JSON/),
    ])
  })

  test("Task Master's subtasks stand for their task, in the tag that has work", () => {
    const subtasks = [
      { id: 1, title: "Old", status: "done" },
      { id: 2, title: "Sum", dependencies: [1], testStrategy: "Add two prices" },
      { id: 3, title: "Tax", dependencies: ["2.2"] },
    ]
    const tasks = [
      { id: 1, title: "Init", status: "in-progress" },
      { id: 2, title: "Cart", details: "In cents", dependencies: [1], priority: "high", subtasks },
      { id: 3, title: "Send", dependencies: [2] },
      { id: 4, title: "Port", status: "deferred" },
    ]
    const text = JSON.stringify({ master: { tasks }, other: { tasks: [{ id: 1, title: "Else" }] } })
    expect(shape(text, "tasks.json")).toBe("Init Sum<Init Tax<Init,Sum Send<Sum,Tax")
    expect(shape(JSON.stringify({ tasks }), "")).toBe(shape(text))
    expect(leftOut(text)).toEqual(["Old done", "Port ruled-out", "Else ruled-out"])
    const request = { prompt: expect.stringContaining("In cents"), criteria: ["Add two prices"], priority: 1 }
    expect(read(text).drafts[1]!.request).toEqual(request)
    expect(problems(text.replace("master", "one"))).toEqual([
      expect.stringMatching(/"one", "other" all have open tasks/),
    ])
  })

  test("beads' children stand for their epic, and only what blocks is an order", () => {
    const on = (type: string, depends_on_id: string) => ({ type, depends_on_id })
    const issues = [
      { id: "b-1", title: "Cart", dependencies: [on("blocks", "b-4"), on("blocks", "b-2")] },
      { id: "b-2", title: "Sum", priority: 0, dependencies: [on("parent-child", "b-1")] },
      { id: "b-3", title: "Send", dependencies: [on("blocks", "b-1"), on("related", "b-4"), on("blocks", "gone")] },
      { id: "b-4", title: "Init", acceptance_criteria: "- [ ] It builds" },
      { id: "b-5", title: "Old" },
      { id: "b-5", title: "Old", status: "closed" },
    ]
    const text = issues.map((issue) => JSON.stringify({ status: "open", ...issue })).join("\n")
    expect(shape(text, "issues.jsonl")).toBe("Sum<Init Send<Sum Init")
    expect(read(text).drafts.map(({ request }) => request.priority ?? request.criteria)).toEqual([
      2,
      undefined,
      ["It builds"],
    ])
    expect(problems(`${text}\n<<<<<<< HEAD`)).toEqual([expect.stringMatching(/^7: /)])
  })
})
