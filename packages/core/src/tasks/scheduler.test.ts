import { expect, test } from "vitest"
import { sampleTask } from "../testing/contracts/taskStore.ts"
import { assess } from "./assess.ts"
import { applied, newWork } from "./transitions.ts"
import { schedule } from "./scheduler.ts"
import { outagesAfter } from "./trouble.ts"

const NOW = Date.UTC(2026, 0, 1, 12)
const at = (minutes: number) => new Date(NOW + minutes * 60_000).toISOString()
const settings = { hand_backs: 3, fallback: [], turn_minutes: 120, reviewer: null }
const moment = { now: NOW, since: NOW - 3_600_000, isShared: false, settings, outages: new Map() }

const done = { outcome: "completed", text: "Did it.\nCOMPLETED" }
const seen = (name: string, { limit, ...worker }: object, { work = {}, reply = done, busyMs = 0, ...task } = {}) => ({
  task: sampleTask(name, {
    state: "running",
    holder: "here",
    work: { ...newWork({ key: "key", repo: "/repo" }), worker: { id: name, name, branch: name }, ...work },
    ...task,
  }),
  worker: { name, agent: "one", state: "idle", stateSince: at(-30), queued: [], evidence: {}, limit, ...worker },
  record: { last_turn: "t1", open_turn: worker.state === "busy" ? "t2" : null, limit },
  reply,
  busyMs,
})
const limited = (resetsAt: string | null, more = {}, hit = at(-30)) => ({ limit: { resetsAt, at: hit }, ...more })
const noted = (limit: object) => ({
  work: { trouble: { agent: "one", cause: "limit", turn: "t1", at: NOW - 1_800_000, tries: 1, ...limit } },
})
const blocked = (minutes: number, turn = "t1") => ({ rest: { because: "blocked", at: Date.parse(at(minutes)), turn } })
const inLine = { work: { stage: { turn: "t1", next: "land" } } }

test.each([
  ["a limit holds a task until its reset", seen("a", limited(at(1))), "limited", undefined],
  ["also when its agent has stopped", seen("a", limited(at(1), { state: "stopped" })), "limited", undefined],
  ["after the reset it goes on", seen("a", limited(at(-1))), "limited", "continue"],
  ["a limit with no reset is tried after a while", seen("a", limited(null)), "limited", "continue"],
  ["but not at once", seen("a", limited(null, {}, at(-1))), "limited", undefined],
  ["nor one that outlasts its reset", seen("a", limited(at(-9), {}, at(0))), "limited", undefined],
  ["a blocked merge rests", seen("a", {}, { work: blocked(-1) }), "waiting", undefined],
  ["also as 0.2.0 noted it", seen("a", {}, { work: blocked(-1, at(-30)) }), "waiting", undefined],
  ["and is tried again later", seen("a", {}, { work: blocked(-11) }), "running", "examine"],
  ["or when the clock has been set back", seen("a", {}, { work: blocked(600) }), "running", "examine"],
  ["a queued message goes before the work is taken", seen("a", { queued: [{}] }), "running", undefined],
  ["an unknown worker is left alone", seen("a", { state: "unknown", lastActivityAt: at(-1) }), "running", undefined],
  ["until it needs a person", seen("a", { state: "unknown", lastActivityAt: at(-11) }), "waiting", undefined],
  [
    "a long turn that shows life is left alone",
    seen("a", { state: "busy" }, { busyMs: 119 * 60_000 }),
    "running",
    undefined,
  ],
  ["until it is over its limit", seen("a", { state: "busy" }, { busyMs: 121 * 60_000 }), "running", "halt"],
  ["a silent one is interrupted", seen("a", { state: "busy", stuck: true }), "running", "halt"],
])("%s", (_, sighting, state, step) => {
  const first = assess(sighting, moment)
  expect([first.facts?.state, first.step]).toEqual([state, step])
  const task = applied(sighting.task, first.facts ?? {}, at(0))
  expect(applied(task, assess({ ...sighting, task }, moment).facts ?? {}, at(0))).toEqual(task)
})

const plan = (tasks: Array<object>, more = {}) => {
  const troubles = tasks.flatMap(({ task }) => (task.work?.trouble ? [{ trouble: task.work.trouble, busyMs: 0 }] : []))
  const outages = outagesAfter(new Map(), { ...moment, troubles, lastGood: new Map() })
  const { steps, ...rest } = schedule({
    ...moment,
    outages,
    machine: "here",
    seen: tasks,
    underWay: new Map(),
    jobs: 2,
    room: 9,
    ...more,
  })
  return { ...rest, steps: steps.map(([{ task }, step]) => `${step} ${task.name}`) }
}
const until = (minutes: number) => noted({ until: Date.parse(at(minutes)) })

test("a limited task holds back its agent, and takes no job", () =>
  expect(plan([seen("a", limited(at(5)), until(5))])).toEqual({
    steps: [],
    take: 2,
    exceptAgents: ["one"],
    isMoving: true,
  }))

test("with a fallback it moves on, and its agent's tasks are still taken", () => {
  const more = { settings: { ...settings, fallback: ["two"] } }
  expect(plan([seen("a", limited(at(5)), until(5))], more)).toMatchObject({ steps: ["replace a"], exceptAgents: [] })
})

test("after a reset, limited tasks go on within the jobs, ahead of new ones", () => {
  const tasks = [
    seen("a", { state: "busy" }),
    seen("b", limited(at(-1)), until(-1)),
    seen("c", limited(at(-1)), until(-1)),
  ]
  expect(plan(tasks)).toMatchObject({ steps: ["continue b"], take: 0 })
  expect(plan(tasks, { underWay: new Map([["b", "continue"]]) })).toMatchObject({ steps: [], take: 0 })
})

test("a task in the line holds no job", () => {
  const tasks = [seen("a", {}, inLine), seen("b", {}, inLine), seen("c", {}, inLine)]
  expect(plan(tasks, { underWay: new Map([["a", "land"]]) })).toMatchObject({ steps: ["land b", "land c"], take: 2 })
})

test("no more tasks are taken than there is room for workers", () => {
  const starting = { task: sampleTask("a", { state: "running", holder: "here" }) }
  expect(plan([starting], { jobs: 9, room: 3 })).toMatchObject({ steps: ["start a"], take: 2 })
})
