import type { Task, Worker } from "@muster/contracts"
import measure from "fast-string-truncated-width"
import { expect, it } from "vitest"
import { draw } from "./draw.ts"
import { arrange, EMPTY, type Model, press, READING_MS, rowsOf, selected, STILL_MS } from "./model.ts"

const worker = (name: string, request?: string, command = "ls") =>
  ({
    ...{ id: name, name, agent: "claude", mode: "terminal", state: request ? "waiting" : "idle", transcriptPath: "/t" },
    waitingFor: request
      ? { kind: "permission", requestId: request, summary: "", tool: "Bash", input: { command }, answers: [] }
      : null,
  }) as unknown as Worker
const see = (model: Model, now: number, ...workers: Array<Worker>) => arrange(model, rowsOf(workers, []), now)
const key = (model: Model, name: string, now: number, isPasted = false) =>
  press(model, { name, text: name.length === 1 ? name : "", isPasted }, now)
const names = ({ rows }: Model) => rows.map(({ name }) => name).join("")

it("a key acts on the request that was on the screen, never on one that has just replaced it", () => {
  const first = see(EMPTY, 0, worker("a", "one"))
  expect(key(first, "a", 5000)[1]).toMatchObject({ kind: "approve", request: "one" })
  const [answering] = key(key(first, "w", 5000)[0], "2", 5100)
  expect(key(see(answering, 5200, worker("a", "two")), "return", 9000)[1]).toMatchObject({ request: "one", text: "2" })

  const second = see(first, 5000, worker("a", "two"))
  expect(key(second, "a", 5100)[1]).toBeUndefined()
  expect(key(second, "a", 5000 + READING_MS)[1]).toMatchObject({ request: "two" })
  expect(key(key(second, "tab", 9000)[0], "a", 9100)[1]).toBeUndefined()
})

it("those that need a person come first, but no row moves under the cursor or is replaced there", () => {
  const [a, b, c] = [worker("a"), worker("b"), worker("c", "asks")]
  expect(names(see(see(EMPTY, 0, a, b), 1, a, b, c))).toBe("cab")
  const [moved] = key(see(EMPTY, 0, a, b), "j", 0)
  expect(names(see(moved, 1, a, b, c))).toBe("abc")
  expect(names(see(moved, STILL_MS, a, b, c))).toBe("cba")
  const gone = see(moved, STILL_MS, a, c)
  expect([selected(gone), key(gone, "i", 9000)[1]]).toMatchObject([{ name: "b", isGone: true }, undefined])
})

it("a paste into the list does nothing, and a filter narrows it", () => {
  const model = see(EMPTY, 0, worker("a", "one"), worker("z"))
  for (const name of ["a", "x", "q"]) expect(key(model, name, 5000, true)).toEqual([model])
  expect(names(key(key(model, "/", 0)[0], "z", 0)[0])).toBe("z")
})

it("a long request can be scrolled through whole at 80×24, as text", () => {
  const words = Array.from({ length: 400 }, (_, at) => `漢${at}.`)
  let model = see(EMPTY, 0, worker("a", "one", `\x1b[2J${words.join("")}`))
  const shown = new Set<string>()
  for (let page = 0; page < 10; page++) {
    const { lines, scroll } = draw(model, undefined, { columns: 80, rows: 24 })!
    expect([lines.length, lines.every((line) => measure(line).width <= 80 && !line.includes("\x1b"))]).toEqual([
      24,
      true,
    ])
    if (page === 0) expect(lines[0]).toContain("more lines")
    for (const line of lines.slice(1, -1)) shown.add(line.split("│")[1]!)
    model = key({ ...model, scroll }, "space", 0)[0]
  }
  expect([...shown].join("")).toContain(words.join(""))
})

it("a failed or held task needs you, with its own keys, and one in the line shows its place", () => {
  const task = (name: string, more: object) =>
    ({ id: name, name, workerId: name, held: [], next: null, ...more }) as Task
  const tasks = [
    task("a", { state: "running", line: { place: 2, checking: true } }),
    task("b", { state: "failed", next: { action: "task retry" } }),
    task("c", { state: "review", held: [{ reason: "tests" }], next: { action: "task retry" } }),
  ]
  const rows = rowsOf([worker("a"), worker("b"), worker("c")], tasks)
  const model = { ...arrange(EMPTY, rows, 0), banner: "The budget is spent." }
  const screen = (shown: Model) => draw(shown, undefined, { columns: 80, rows: 24 })!.lines.join("\n")
  expect(screen(model)).toMatch(/2 for you.*!b +failed.*!c +held.* a +check #2.*budget is spent.*r retry.*x cancel/s)
  const [typing] = key(key(model, "R", 1)[0], "x", 2)
  expect(key(typing, "return", 3)[1]).toMatchObject({ kind: "retry", text: "x", row: { name: "b" } })
  const [held] = key(model, "j", 1)
  expect([screen(held), screen(key(held, "m", 2)[0])]).toEqual([
    expect.stringContaining("m merge anyway"),
    expect.stringContaining("though it is held for: tests"),
  ])
})
