import { describe, expect, it } from "@effect/vitest"
import { Clock, Effect, Layer, TestClock } from "effect"
import { forgeContract, ForgeHand, layerMusterMemory, MemoryForge, MemoryGit } from "../testing/index.ts"
import { Forge } from "./Forge.ts"

const SHOP = "/home/dev/shop"
const layer = () => Layer.provideMerge(Layer.effect(ForgeHand, MemoryForge), layerMusterMemory())

describe("the in-memory forge", () => {
  for (const { name, run } of forgeContract) it.effect(name, () => Effect.provide(run, layer()))
})

const stage = Effect.gen(function* () {
  const [hand, repository] = [yield* MemoryForge, yield* (yield* Forge).open(SHOP, "main")]
  const propose = Effect.fnUntraced(function* (branch) {
    const head = yield* hand.push(branch, { [branch]: "work\n" })
    const { number } = yield* repository.openPullRequest({ branch, base: "main", title: branch, body: "" })
    const read = Effect.map(repository.pullRequests([number]), ([one]) => one!)
    return { number, head, read }
  })
  return { hand, repository, propose }
})

const test = (name, body) =>
  it.effect(name, () => Effect.provide(Effect.flatMap(stage, Effect.fnUntraced(body)), layer()))

test("an issue gives 100 KB, with its newest comments, and a longer body is refused", function* ({ hand, repository }) {
  const number = yield* hand.openIssue("writer", "Title", "é".repeat(20_000))
  for (const body of ["a".repeat(30_000), "b".repeat(30_000), "c".repeat(70_000), "The answer"])
    yield* hand.comment("writer", number, body)
  const long = yield* hand.openIssue("writer", "Title", "é".repeat(50_000))
  const [issue, refused] = yield* repository.issues([number, long])
  expect([issue.comments.map(({ body }) => body[0]), issue.leftOut]).toEqual([["b", "T"], 2])
  expect(refused.text).toEqual({ refusal: "Issue #2 is over the limit of 100 KB." })
})

test("a stranger's text is given as its labeller saw it, and a writer's as it is", function* ({ hand, repository }) {
  const body = "One<!-- a\nb -->, two\u{e0041} <!-- shown\n\n<!-- never closed\nhidden"
  for (const by of ["stranger", "writer"]) yield* hand.label(yield* hand.openIssue(by, "Title", body), "go")
  const bodies = (yield* repository.labelled("go")).map(({ text }) => text.body)
  expect(bodies).toEqual(["One, two <!-- shown\n\n", body])
})

test("an unchanged status is not written, even by a new process", function* ({ hand, repository }) {
  const number = yield* hand.openIssue("writer", "Title", "Body")
  const restarted = yield* (yield* hand.forgeOf("self")).open(SHOP, "main")
  for (const one of [repository, repository, restarted]) yield* one.setStatus(number, "At work\r\n")
  expect(yield* hand.writes).toBe(1)
  yield* hand.setTrouble("outage")
  yield* repository.setStatus(number, "At work")
})

test("writes whose replies were lost are made once", function* ({ hand, repository }) {
  const issue = yield* hand.openIssue("writer", "Title", "Body")
  const head = yield* hand.push("work", { a: "a" })
  yield* hand.report(head, "test", "passed")
  const open = repository.openPullRequest({ branch: "work", base: "main", title: "Work", body: "", key: "k" })
  yield* hand.setTrouble("lost-replies")
  for (const write of [repository.setStatus(issue, "At work"), open, repository.merge(2, { head })]) {
    expect(yield* Effect.flip(write)).toMatchObject({ kind: "passing" })
    yield* write
  }
  expect([yield* hand.writes, (yield* open).number]).toEqual([3, 2])

  yield* Effect.flip(repository.setStatus(issue, "Merged"))
  yield* hand.setTrouble("none")
  yield* repository.setStatus(issue, "At work")
  expect((yield* hand.read(issue)).comments).toEqual([expect.stringMatching(/At work$/)])
})

test("a stranger's pull request of our own branch is not adopted, even with our key", function* ({ hand, repository }) {
  yield* hand.push("work", { a: "a" })
  const proposal = { branch: "work", base: "main", title: "Work", body: "", key: "k" }
  yield* (yield* (yield* hand.forgeOf("stranger")).open(SHOP, "main")).openPullRequest(proposal)
  expect((yield* Effect.flip(repository.openPullRequest(proposal))).message).toContain("pull/1 proposes work already")
  yield* hand.close(1)
  expect(yield* repository.openPullRequest(proposal)).toMatchObject({ number: 2, created: true })
})

test("a merge moves origin/main, and leaves the local branch", function* ({ hand, repository, propose }) {
  const { number, head } = yield* propose("work")
  yield* hand.report(head, "test", "passed")
  const { pullRequest } = yield* repository.merge(number, { head })
  const git = yield* MemoryGit
  const [[merged], [local]] = [yield* git.log(SHOP, "origin/main"), yield* git.log(SHOP, "main")]
  expect(merged).toMatchObject({ id: pullRequest.mergeCommit, parents: [local.id, head] })
  expect(merged.files.get("work")).toBe("work\n")
})

test("what a queue dropped is not queued again until it changes", function* ({ hand, repository, propose }) {
  yield* hand.useQueue
  const { number, head, read } = yield* propose("work")
  yield* hand.report(head, "test", "passed")
  expect(yield* repository.merge(number, { head })).toMatchObject({ pullRequest: { state: "queued" }, refusal: null })
  yield* hand.dequeue(number)
  expect((yield* repository.merge(number, { head })).refusal).toContain("taken out of the merge queue")
  yield* hand.report(yield* hand.push("work", { more: "more" }), "test", "passed")
  expect(yield* read).toMatchObject({ state: "open", obstacles: [] })
})

test("a job that runs only after merges is not waited for, once a merge has shown that", function* ({ hand, propose }) {
  yield* hand.report((yield* hand.tipOf("main")).id, "deploy", "passed")
  const [first, second] = [yield* propose("a"), yield* propose("b")]
  yield* TestClock.adjust("1 hour")
  expect((yield* second.read).checks).toBe("pending")
  yield* hand.merge(first.number)
  yield* hand.report((yield* hand.tipOf("main")).id, "deploy", "passed")
  expect(yield* second.read).toMatchObject({ checks: "none", obstacles: [] })
})

test("only the end of a long log is given", function* ({ hand, repository, propose }) {
  const { head, read } = yield* propose("work")
  yield* hand.report(head, "test", "failed", `${"passed\n".repeat(50_000)}1 failed\n`)
  const log = yield* repository.logOf((yield* read).failures[0])
  expect([log.length, log.endsWith("passed\n1 failed")]).toEqual([16_000, true])
})

test("a rate limit names its end, and no failure is remembered", function* ({ hand, repository }) {
  const number = yield* hand.openIssue("writer", "Title", "Body")
  yield* hand.setTrouble({ limitedUntil: (yield* Clock.currentTimeMillis) + 60_000 })
  const error = yield* Effect.flip(repository.issues([number]))
  expect(error).toMatchObject({ kind: "passing", retryAt: "2026-01-01T09:01:00.000Z" })
  yield* TestClock.adjust("1 minute")
  expect(yield* repository.issues([number])).toMatchObject([{ text: { title: "Title" } }])
})

test("what is too long for a forge is cut between characters", function* ({ hand, repository }) {
  yield* hand.push("work", { a: "a" })
  const text = "😀".repeat(70_000)
  yield* repository.openPullRequest({
    branch: "work",
    base: "main",
    title: `Two\nlines ${text}`,
    body: text,
    closes: 7,
  })
  const { title, body } = yield* hand.read(1)
  expect(title).toBe(`Two lines ${"😀".repeat(230)}…`)
  expect(body).toBe(`Closes #7\n\n${"😀".repeat(60_000)}…`)
})
