import { FORGE_POLL_INTERVAL } from "@muster/core"
import { forgeContract } from "@muster/core/testing/index"
import { Duration, Effect, TestClock, TestContext } from "effect"
import { afterAll, describe, expect, onTestFinished, test } from "vitest"
import { eventually } from "../support/eventually.ts"
import { failureOf, handOn, run } from "../support/forgeHand.ts"
import { SHOP, startGitHub } from "../support/github.ts"
import { freshHand } from "../support/github/hand.ts"

describe("GitHub's stand-in", async () => {
  const github = await startGitHub({ pageSize: 3 })
  afterAll(github.close)
  for (const { name, run: rule } of forgeContract)
    test(name, async () => run(Effect.provide(rule, (await freshHand(github.server, SHOP)).layer)))
})

/** A stand-in with one pull request. */
async function stage(options = {}) {
  const github = await startGitHub(options)
  onTestFinished(github.close)
  const hand = await handOn(github.server, SHOP, "main")
  const [hosted, head] = [await hand.open("self"), await hand.act.push("work", { a: "one\n" })]
  const { number } = await run(hosted.openPullRequest({ branch: "work", base: "main", title: "Work", body: "" }))
  const read = async () => (await run(hosted.pullRequests([number])))[0]!
  await read()
  return { github, shop: github.shop, hand, hosted, head, number, read }
}

test("50 issues and their pull requests, all under review, cost less than 1,000 points an hour", async () => {
  const { github, shop, hand, hosted, head } = await stage()
  const [issues, pulls]: Array<Array<number>> = [[], []]
  shop.protect("main", { checks: ["test"], approvals: 1, upToDate: false })
  shop.report({ commit: head, name: "test", state: null, workflow: "CI" })
  for (let index = 0; index < 50; index++) shop.git(["branch", `work-${index}`, head])
  shop.forgetTips()
  for (let index = 0; index < 50; index++) {
    const issue = shop.open("stranger", "Title", "Body")
    issues.push(issue.number)
    await hand.act.label(issue.number, "go")
    pulls.push(shop.propose("dev", { head: `work-${index}`, base: "main", title: "Work" }).number)
  }
  const review = (number: number) =>
    hand.act.review("writer", number, { verdict: "comment", body: "", lines: [{ file: "a", line: 1, body: "Why?" }] })
  for (const number of pulls) await review(number)
  const poll = Effect.gen(function* () {
    expect(yield* hosted.labelled("go", issues)).toEqual([])
    expect((yield* hosted.issues(issues)).filter(({ text }) => "title" in text)).toHaveLength(50)
    return yield* hosted.pullRequests(pulls)
  })
  const costOf = async (effect) => {
    const before = github.points()
    await run(effect)
    return github.points() - before
  }

  const first = await costOf(poll)
  const quiet = await costOf(poll)
  await review(pulls[0]!)
  const busy = await costOf(Effect.tap(poll, ([reviewed]) => expect(reviewed!.comments).toHaveLength(2)))
  expect({ first, quiet, busy }).toEqual({ first: 63, quiet: 10, busy: 11 })
  const polls = Duration.toMillis("1 hour") / Duration.toMillis(FORGE_POLL_INTERVAL)
  expect(first + (polls - 1) * busy).toBeLessThan(1000)
})

test("who can write is asked again after five minutes, which is free while it hasn't changed", async () => {
  const { github, hand } = await stage()
  const number = await hand.act.openIssue("writer", "Title", "Body")
  const reads = Effect.gen(function* () {
    const hosted = yield* (yield* hand.forgeOf("self")).open(hand.dir, "main")
    yield* hosted.issues([number])
    const before = github.points()
    yield* TestClock.adjust("6 minutes")
    expect(yield* hosted.issues([number])).toMatchObject([{ text: { title: "Title" } }])
    expect(github.points() - before).toBe(1)
    github.shop.permissions.writer = "read"
    yield* TestClock.adjust("6 minutes")
    expect(yield* hosted.issues([number])).toMatchObject([{ text: { refusal: expect.any(String) } }])
  })
  await run(Effect.provide(reads, TestContext.TestContext))
})

test("a job's latest run counts, a ruleset's checks are awaited, and a log ends at its last error", async () => {
  const { shop, hosted, head, read } = await stage()
  shop.protect("main", { checks: ["test", "late"], approvals: 0, upToDate: false, isRuleset: true })
  const job = { commit: head, workflow: "CI" }
  shop.report({ ...job, name: "test", state: "CANCELLED" })
  shop.report({ ...job, name: "test", state: "SUCCESS" })
  shop.report({ ...job, name: "docs", state: "SKIPPED" })
  expect(await read()).toMatchObject({ checks: "pending", failures: [] })

  const lines = ["\u001b[31mExpected 2\u001b[0m", "##[error]Exit code 1.", "Post job cleanup."]
  const log = lines.map((line) => `2026-01-01T09:00:00.1234567Z ${line}\n`).join("")
  shop.report({ ...job, name: "late", state: "FAILURE", log })
  shop.report({ ...job, name: "slow", state: "TIMED_OUT" })
  const logs = await run(Effect.forEach((await read()).failures, hosted.logOf))
  expect(logs).toEqual(["Expected 2\n##[error]Exit code 1.", "timed_out"])
})

test("a queue gets the pull request, even from an administrator, and what it drops comes back with the job", async () => {
  const { shop, hand, hosted, head, number, read } = await stage()
  const tried = await hand.act.push("main", { b: "two\n" })
  shop.protect("main", { checks: ["test"], approvals: 0, upToDate: true, hasQueue: true })
  await hand.act.report(head, "test", "passed")
  await eventually(async () => (await read()).obstacles.length === 0)
  expect(await run(hosted.merge(number, { head }))).toMatchObject({ pullRequest: { state: "queued" }, refusal: null })
  expect((await hand.act.tipOf("main")).id).toBe(tried)

  const inQueue = await hand.act.push("queue", { c: "three\n" })
  shop.report({ commit: inQueue, workflow: "CI", name: "e2e", state: "FAILURE" })
  Object.assign(shop.pull(number).pull, { queuedAt: undefined, dropped: { head, tried: inQueue } })
  expect(await read()).toMatchObject({ state: "open", obstacles: ["checks", "dequeued"], failures: [{ name: "e2e" }] })
})

test("resolved threads, unsent or dismissed reviews, and an app with a writer's name are not heard", async () => {
  const { github, shop, hand, number, read } = await stage({ pageSize: 2 })
  const lines = ["One", "Two", "Three"].map((body) => ({ file: "a", line: 1, body }))
  await hand.act.review("writer", number, { verdict: "changes", body: "Dismissed", lines })
  const comments = [{ path: "a", line: 1, body: "Not sent" }]
  await github.server.rest("self", "POST", `${hand.path}/pulls/${number}/reviews`, { body: "Not sent", comments })
  const item = shop.pull(number)
  const [first, , third] = item.pull.threads
  for (const body of ["Four", "Five"]) third!.comments.push({ ...shop.write("dev", body), state: "SUBMITTED" })
  item.comments.push(shop.write("writer[bot]", "By an app"), { ...shop.write("writer", "Changed"), editor: "app[bot]" })
  item.pull.reviews[0]!.state = "DISMISSED"
  const bodies = async () => (await read()).comments.map(({ body }) => body)
  expect(await bodies()).toEqual(["One", "Two", "Three", "Four", "Five"])
  first!.isResolved = true
  expect(await bodies()).toEqual(["Two", "Three", "Four", "Five"])
})

test("sub-issues come first, where the server has them, and a label by someone who only triages vouches for nothing", async () => {
  for (const lacks of [[], ["blockedBy", "subIssues"]]) {
    const { shop, hosted } = await stage({ lacks })
    const [parent, child] = [shop.open("stranger", "Parent", ""), shop.open("writer", "Child", "")]
    parent.subIssues.push(child)
    parent.labels.add("go")
    parent.events.push({ actor: "stranger", createdAt: parent.createdAt, label: "go" })
    const [issue] = await run(hosted.labelled("go"))
    expect(issue!.dependencies.map(({ number }) => number)).toEqual(lacks.length > 0 ? [] : [child.number])
    expect(issue!.text).toEqual({ refusal: expect.stringContaining("needs the label go") })
  }
})

test("someone who can't write hears only the owner, and is told whom they can't judge", async () => {
  const { hand, head, number } = await stage()
  await hand.act.report(head, "test", "passed")
  for (const by of ["self", "writer"] as const) await hand.act.comment(by, number, by)
  const [seen] = await run((await hand.open("stranger")).pullRequests([number]))
  expect(seen).toMatchObject({ comments: [{ body: "self" }], unverified: ["writer"], obstacles: ["rules"] })
})

test("outages, rate limits and refusals are told apart", async () => {
  const { github, hand, hosted, number } = await stage()
  const spent = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "4102444800" }
  const limited = { kind: "passing", retryAt: "2100-01-01T00:00:00.000Z" }
  const graph = (error: object, headers = {}) => ({ status: 200, headers, body: { data: null, errors: [error] } })
  for (const [answer, expected] of [
    ["drop", { kind: "passing" }],
    [{ status: 502, body: "<html>Bad gateway</html>" }, { kind: "passing" }],
    [{ status: 200, headers: { "content-length": "99", connection: "close" }, body: "{" }, { kind: "passing" }],
    [graph({ message: "Something went wrong while executing your query." }), { kind: "passing" }],
    [{ status: 403, headers: spent, body: { message: "API rate limit exceeded" } }, limited],
    [graph({ type: "RATE_LIMITED", message: "API rate limit exceeded" }, spent), limited],
    [
      { status: 403, headers: { "retry-after": "90" }, body: { message: "Slow down" } },
      { retryAt: expect.any(String) },
    ],
    [{ status: 401, body: { message: "Bad credentials" } }, { kind: "token" }],
    [graph({ type: "FORBIDDEN", message: "Resource not accessible by personal access token" }), { kind: "token" }],
    [graph({ type: "NOT_FOUND", path: ["repository"], message: "Could not resolve" }), { kind: "lasting" }],
  ] as const) {
    github.fail(answer)
    expect(await failureOf(hosted.pullRequests([number])), JSON.stringify(answer)).toMatchObject(expected)
  }
  github.fail(undefined)

  const openWith = (env) => Effect.flatMap(hand.forgeOf("self", env), (forge) => forge.open(hand.dir, "main"))
  expect(await failureOf(openWith({ GH_TOKEN: "" }))).toMatchObject({
    kind: "token",
    message: expect.stringContaining("gh auth login"),
  })
  const own = {
    GH_REPO: "other/other",
    GH_HOST: "other.localhost",
    GH_DEBUG: "api",
    GH_FORCE_TTY: "1",
    CLICOLOR_FORCE: "1",
  }
  expect((await run(openWith(own))).url).toBe(hosted.url)
})

test("an upstream is the base only for its own fork, and not if the user chose otherwise", async () => {
  const { shop, hand } = await stage()
  const dir = await hand.act.fork("writer")
  const forge = await run(hand.forgeOf("writer"))
  const git = (...args: Array<string>) => hand.git("-C", dir, ...args)
  const opened = async () => {
    const { url, remotes } = await run(forge.open(dir, "main"))
    return [url.replace(/.*localhost\//, ""), remotes.base, remotes.push]
  }
  await git("config", "branch.main.remote", "upstream")
  expect(await opened()).toEqual(["dev/shop", "upstream", "origin"])
  await git("config", "remote.origin.gh-resolved", "base")
  expect(await opened()).toEqual(["writer/shop", "origin", "origin"])

  await git("config", "--unset", "remote.origin.gh-resolved")
  await git("config", "branch.main.remote", "origin")
  shop.create("stranger/shop")
  await git("remote", "set-url", "upstream", "http://github.localhost/stranger/shop")
  expect(await opened()).toEqual(["writer/shop", "origin", "origin"])
})

test("the stand-in refuses what GitHub's schemas don't have", async () => {
  const github = await startGitHub()
  const { rest } = github.server
  const issue = { title: "Title", body: "Body" }
  await rest("self", "POST", `repos/${SHOP}/issues`, issue)
  await expect(rest("self", "POST", `repos/${SHOP}/issues`, { ...issue, text: "" })).rejects.toThrow("doesn't fit")
  await expect(rest("self", "PATCH", `repos/${SHOP}/issues/1`, { state: "shut" })).rejects.toThrow("doesn't fit")
  await expect(rest("self", "GET", `repos/${SHOP}/issues/1?limit=1`)).rejects.toThrow("takes no limit")
  await expect(rest("self", "POST", "graphql", { query: "{ viewer { logn } }" })).rejects.toThrow("Cannot query")
  Object.assign(github.shop.item(1), { title: 7 })
  await expect(rest("self", "GET", `repos/${SHOP}/issues/1`)).rejects.toThrow("A reply of issues/get doesn't fit")
  expect(github.close).toThrow("doesn't fit")
})
