import { Array, Effect } from "effect"
import type { TaskRecord } from "../../tasks/record.ts"
import { type TaskQuery, TaskStore } from "../../tasks/TaskStore.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"

const at = (minute: number): string => new Date(Date.UTC(2026, 0, 1, 9, minute)).toISOString()

/** A queued task whose id is its name. */
export const sampleTask = (name: string, fields: Partial<TaskRecord> = {}): TaskRecord => ({
  ...{ id: name, version: 0, name, prompt: `Do ${name}`, after: [], priority: 0, project: "shop", dir: "." },
  ...{ into: "main", agent: "one", spawn: {}, autoMerge: true, createdAt: at(0), state: "queued", stateSince: at(0) },
  ...{ holder: null, attempts: 0, work: null, commit: null, error: null, detail: null, resetsAt: null },
  ...{ position: 0, landings: [], leftovers: [] },
  ...fields,
})

const after = (...names: ReadonlyArray<string>): Partial<TaskRecord> => ({
  after: names.map((name) => ({ id: name, name })),
})
const store = Effect.serviceFunctions(TaskStore)
const idsOf = (records: ReadonlyArray<TaskRecord>): ReadonlyArray<string> => records.map(({ id }) => id)

const expectFound = (query: TaskQuery, ids: ReadonlyArray<string>): Effect.Effect<void, unknown, TaskStore> =>
  Effect.flatMap(store.list(query), (found) => expectEqual(idsOf(found), ids))

const claim = (count: number, machine = "here"): Effect.Effect<ReadonlyArray<string>, unknown, TaskStore> =>
  Effect.map(store.claim({ exceptAgents: [] }, { machine, count, at: at(5) }), (taken) => idsOf(taken).toSorted())

/** Each needs an empty store. */
export const taskStoreContract: ReadonlyArray<ContractCase<TaskStore>> = [
  {
    name: "gives back what it was given, in that order, whatever the text",
    run: Effect.gen(function* () {
      yield* expectFound({}, [])
      const prompt = "'); DROP TABLE muster_tasks; -- $1 ?1 \\u0000 \u0000 \ud800 😀\r\n"
      const added = [sampleTask("z"), sampleTask("a'$1\"\\", { prompt, spawn: { env: { A: "b" } } }), sampleTask("m")]
      yield* store.add(added)
      yield* expectEqual(yield* store.list({}), added)
      yield* expectFound({ names: ["A'$1\"\\"] }, ["a'$1\"\\"])
    }),
  },
  {
    name: "finds tasks by their issues, and those that a forge has yet to hear of",
    run: Effect.gen(function* () {
      const issue = (url: string): TaskRecord["issue"] => ({
        number: 1,
        url,
        heard: [],
        posted: { state: "merged", text: "" },
      })
      yield* store.add([
        sampleTask("plain", { stack: true }),
        sampleTask("open", { issue: issue("a") }),
        sampleTask("told", { issue: issue("b"), state: "merged" }),
        sampleTask("untold", { issue: issue("c"), state: "cancelled" }),
        sampleTask("proposed", { pullRequest: { number: 2, url: "d", isOpen: true }, state: "cancelled" }),
      ])
      yield* expectFound({ issues: ["b", "a", "d"] }, ["open", "told"])
      yield* expectFound({ onForge: true }, ["open", "untold", "proposed"])
      yield* expectFound({ stacked: true }, ["plain"])
    }),
  },
  {
    name: "a stacked task is ready on the machine that has the examined work of all that it comes after",
    run: Effect.gen(function* () {
      const work = { key: "k", repo: "shop", resumes: 0, cutOffs: 0 }
      const first = sampleTask("first", { state: "review", holder: "here", work })
      const stacked = { ...after("first"), stack: true }
      const others = [sampleTask("plain", after("first")), sampleTask("far", { ...stacked, project: "other" })]
      yield* store.add([first, sampleTask("top", stacked), ...others])
      yield* expectEqual(yield* store.hasReady({ exceptAgents: [], machine: "here" }), false)
      yield* store.update({ ...first, work: { ...work, offer: { tip: "1", onto: "2", tree: "3" } } })
      for (const machine of [undefined, "there"])
        yield* expectEqual(yield* store.hasReady({ exceptAgents: [], machine }), false)
      const taken = yield* store.claim({ exceptAgents: [], machine: "here" }, { machine: "here", count: 9, at: at(5) })
      yield* expectEqual(idsOf(taken), ["top"])
    }),
  },
  {
    name: "adds none of a batch in which a name is taken, until that name's task is finished",
    run: Effect.gen(function* () {
      yield* store.add([sampleTask("Éclair")])
      const batch = [sampleTask("new"), sampleTask("éclair")]
      yield* Effect.flip(store.add(batch))
      yield* expectFound({}, ["Éclair"])
      yield* store.update(sampleTask("Éclair", { state: "cancelled" }))
      yield* store.add(batch)
      yield* expectFound({ names: ["ÉCLAIR"] }, ["Éclair", "éclair"])
      yield* Effect.flip(store.update(sampleTask("Éclair", { version: 1 })))
    }),
  },
  {
    name: "finds tasks by id, project, state, end and holder",
    run: Effect.gen(function* () {
      const leftovers = [{ holder: "here", key: "k" }]
      yield* store.add([
        sampleTask("late", { state: "merged", stateSince: at(3), holder: "here" }),
        sampleTask("early", { state: "merged", stateSince: at(1) }),
        sampleTask("dropped", { state: "cancelled", stateSince: at(2), holder: "here", leftovers }),
        sampleTask("mine", { state: "failed", holder: "here" }),
        sampleTask("moved", { state: "running", holder: "there", project: "blog", leftovers }),
      ])
      yield* expectFound({ ids: ["mine", "late", "none"] }, ["late", "mine"])
      yield* expectFound({ ids: [] }, [])
      yield* expectFound({ open: true, project: "shop" }, ["mine"])
      yield* expectFound({ open: true, first: 1 }, ["mine"])
      yield* expectFound({ open: true, project: "shop", first: 1, skip: 1 }, [])
      yield* expectFound({ states: ["running", "cancelled"] }, ["dropped", "moved"])
      yield* expectFound({ finished: { last: 2 } }, ["late", "dropped"])
      yield* expectFound({ finished: { since: at(3) } }, ["late"])
      yield* expectFound({ heldBy: "here" }, ["dropped", "mine", "moved"])
      yield* expectFound({ heldBy: "there" }, ["moved"])
    }),
  },
  {
    name: "takes one of many writes that were made from the same version",
    run: Effect.gen(function* () {
      yield* store.add([sampleTask("a")])
      const writes = Array.makeBy(8, (n) => store.update(sampleTask("a", { error: `${n}` })))
      const taken = yield* Effect.all(writes, { concurrency: "unbounded" })
      yield* expectEqual(taken.filter(Boolean).length, 1)
      yield* expectEqual(yield* store.list({}), [sampleTask("a", { version: 1, error: `${taken.indexOf(true)}` })])
    }),
  },
  {
    name: "gives out a task once all that it comes after are merged, the highest priority first",
    run: Effect.gen(function* () {
      yield* store.add([
        sampleTask("last", after("first", "second")),
        sampleTask("second"),
        sampleTask("third"),
        sampleTask("first", { priority: 1 }),
        sampleTask("kept", { holder: "there" }),
      ])
      yield* expectEqual(yield* claim(2), ["first", "second"])
      const running = { state: "running", stateSince: at(5), holder: "here", attempts: 1, version: 1 } as const
      yield* expectEqual(yield* store.list({ ids: ["second"] }), [sampleTask("second", running)])
      yield* store.update(sampleTask("first", { ...running, state: "merged" }))
      yield* store.update(sampleTask("second", { ...running, state: "cancelled" }))
      yield* expectEqual(yield* claim(9), ["third"])
      yield* expectEqual(yield* store.hasReady({ exceptAgents: [] }), false)
      yield* store.update(sampleTask("second", { ...running, version: 2, state: "merged" }))
      const ask = [{ exceptAgents: ["two"] }, { exceptAgents: ["one"] }, { exceptAgents: [], project: "blog" }]
      yield* expectEqual(yield* Effect.forEach(ask, store.hasReady), [true, false, false])
      yield* expectEqual(yield* claim(9), ["last"])
    }),
  },
  {
    name: "takes an entry of `after` with a `last` for all tasks up to that one",
    run: Effect.gen(function* () {
      const within = [{ id: "a1", name: "a1", last: { id: "a3", name: "a3" } }]
      const source = { file: "plan", item: "b", place: "" }
      const phase = ["a0", "a1", "a2", "a3", "a4"].map((id) => sampleTask(id, { state: "failed" }))
      yield* store.add([...phase, sampleTask("b", { after: within, source })])
      yield* expectFound({ within }, ["a1", "a2", "a3"])
      yield* expectFound({ source: "plan" }, ["b"])
      for (const id of ["a1", "a3", "a2"]) {
        yield* expectEqual(yield* claim(9), [])
        yield* store.update(sampleTask(id, { state: "merged" }))
      }
      yield* expectEqual(yield* claim(9), ["b"])
    }),
  },
  {
    name: "puts the user's priority before the length of a chain",
    run: Effect.gen(function* () {
      const low = sampleTask("low", { ownPriority: -1, priority: 9999 })
      yield* store.add([low, sampleTask("long", { priority: 9999 }), sampleTask("urgent", { ownPriority: 1 })])
      yield* expectEqual([yield* claim(1), yield* claim(1)], [["urgent"], ["long"]])
    }),
  },
  {
    name: "gives each task to one of many machines that ask at once",
    run: Effect.gen(function* () {
      const added = Array.makeBy(60, (n) => sampleTask(`task-${n}`))
      yield* store.add(added)
      const claims = Array.makeBy(20, (n) => claim(3, `machine-${n}`))
      const taken = yield* Effect.all(claims, { concurrency: "unbounded" })
      yield* expectEqual([...taken.flat(), ...(yield* claim(60))].sort(), idsOf(added).toSorted())
    }),
  },
  {
    name: "remembers each runner's last beat",
    run: Effect.gen(function* () {
      for (const name of ["old", "new"]) yield* store.beat({ machine: "here", project: "shop", name })
      yield* store.beat({ machine: "here", project: "blog", name: "other" })
      const runners = yield* Effect.flatMap(TaskStore, ({ runners }) => runners)
      yield* expectEqual(runners.map(({ name }) => name).sort(), ["new", "other"])
      yield* expectTrue(
        runners.every(({ quietMs }) => quietMs >= 0 && quietMs < 600_000),
        "beats that were made just now",
      )
    }),
  },
]
