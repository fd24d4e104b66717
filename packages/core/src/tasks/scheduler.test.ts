import { expect, test } from "vitest"
import { sampleTask } from "../testing/contracts/taskStore.ts"
import { newWork } from "./record.ts"
import { assess, schedule } from "./scheduler.ts"
import { addressOf } from "./Targets.ts"

const NOW = Date.UTC(2026, 0, 1, 12)
const at = (minutes: number) => new Date(NOW + minutes * 60_000).toISOString()
const moment = { now: NOW, since: NOW - 3_600_000 }

const seen = (name: string, worker: object, { work = {}, reply = { outcome: "completed" }, ...task } = {}) => ({
  task: sampleTask(name, {
    state: "running",
    holder: "here",
    work: { ...newWork("key", "/repo"), worker: { id: name, name, branch: name }, ...work },
    ...task,
  }),
  worker: { name, state: "idle", stateSince: at(-30), queued: [], evidence: {}, ...worker },
  reply,
})
const limited = (resetsAt: string | null, more = {}) => ({ limit: { resetsAt }, ...more })
const blocked = (minutes: number) => ({ rest: { because: "blocked", at: Date.parse(at(minutes)), turn: at(-30) } })

test.each([
  ["a limit holds a task until its reset", seen("a", limited(at(1))), "limited", undefined],
  ["also when its agent has stopped", seen("a", limited(at(1), { state: "stopped" })), "limited", undefined],
  ["after the reset it goes on", seen("a", limited(at(-1))), "limited", "continue"],
  ["a limit with no reset is tried after a while", seen("a", limited(null)), "limited", "continue"],
  ["but not at once", seen("a", limited(null, { stateSince: at(-1) })), "limited", undefined],
  ["nor one that outlasts its reset", seen("a", limited(at(-9), { stateSince: at(0) })), "limited", undefined],
  ["a blocked merge rests", seen("a", {}, { work: blocked(-1) }), "waiting", undefined],
  ["and is tried again later", seen("a", {}, { work: blocked(-11) }), "waiting", "finish"],
  ["a queued message goes before the work is taken", seen("a", { queued: [{}] }), "running", undefined],
  ["an unknown worker is left alone", seen("a", { state: "unknown", lastActivityAt: at(-1) }), "running", undefined],
  ["until it needs a person", seen("a", { state: "unknown", lastActivityAt: at(-11) }), "waiting", undefined],
])("%s", (_, sighting, state, step) => {
  const verdict = assess(sighting, moment)
  expect([verdict.facts?.state, verdict.step]).toEqual([state, step])
})

const plan = (tasks: Array<object>, more = {}) => {
  const { steps, ...rest } = schedule({
    ...moment,
    machine: "here",
    seen: tasks,
    underWay: new Set(),
    jobs: 2,
    room: 9,
    ...more,
  })
  return { ...rest, steps: steps.map(([{ task }, step]) => `${step} ${task.name}`) }
}

test("a limited task holds back its agent, and takes no job", () =>
  expect(plan([seen("a", limited(at(5)))])).toEqual({ steps: [], take: 2, exceptAgents: ["one"], isMoving: true }))

test("after a reset, limited tasks go on within the jobs, ahead of new ones", () => {
  const tasks = [seen("a", { state: "busy" }), seen("b", limited(at(-1))), seen("c", limited(at(-1)))]
  expect(plan(tasks)).toMatchObject({ steps: ["continue b"], take: 0 })
  expect(plan(tasks, { underWay: new Set(["b"]) })).toMatchObject({ steps: [], take: 0 })
})

test("no more tasks are taken than there is room for workers", () => {
  const starting = { task: sampleTask("a", { state: "running", holder: "here" }) }
  expect(plan([starting], { jobs: 9, room: 3 })).toMatchObject({ steps: ["start a"], take: 2 })
})

test("every way to write a remote gives one address, without its password", () => {
  const urls = [
    "git@Example.com:team/shop.git",
    "https://me:p@ss@example.com/team/shop/",
    "ssh://git@example.com:22/team/shop.git",
  ]
  expect(urls.map(addressOf)).toEqual(Array(3).fill("example.com/team/shop"))
  expect(["/srv/shop.git", "file:///srv/shop"].map(addressOf)).toEqual(["/srv/shop", "/srv/shop"])
})
