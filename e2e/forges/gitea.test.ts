import { forgeContract } from "@muster/core/testing/index"
import { Effect } from "effect"
import { once } from "node:events"
import { createServer, type RequestListener } from "node:http"
import type { AddressInfo } from "node:net"
import { afterAll, describe, expect, onTestFinished, test } from "vitest"
import { eventually } from "../support/eventually.ts"
import { failureOf, forgeWith, type Hand, run } from "../support/forgeHand.ts"
import { startGitea } from "../support/gitea.ts"

const gitea = await startGitea({ pageSize: 3 })
afterAll(gitea.dispose)
const { rest } = gitea

let made = 0
const repository = () => gitea.repository(`shop-${++made}`)

/** Opens a pull request as `writer`, who is no administrator. */
async function propose(hand: Hand, branch: string, files = { [branch]: "work\n" }) {
  const hosted = await hand.open("writer")
  const head = await hand.act.push(branch, files)
  const { number } = await run(hosted.openPullRequest({ branch, base: "main", title: branch, body: "" }))
  const read = async () => (await run(hosted.pullRequests([number])))[0]!
  return { hosted, number, head, read }
}

describe.concurrent("Gitea", () => {
  for (const { name, run: rule } of forgeContract)
    test(name, async () => run(Effect.provide(rule, (await repository()).layer)))

  test("a team that only reads is not heard, and a token that can't tell says so", async () => {
    const { act, path, open } = await repository()
    const join = async (name: string, access: string) => {
      const units_map = { "repo.code": access, "repo.issues": access, "repo.pulls": access }
      const { id } = await rest("self", "POST", "orgs/dev/teams", { name, units_map })
      await rest("self", "PUT", `teams/${id}/${path}`)
      await rest("self", "PUT", `teams/${id}/members/stranger`)
      return id
    }
    const number = await act.openIssue("stranger", "Title", "Body")
    for (const by of ["self", "stranger"] as const) await act.comment(by, number, by)
    const seenBy = async (person) => (await run((await open(person)).issues([number])))[0]!

    await join("readers", "read")
    expect(await seenBy("self")).toMatchObject({ comments: [{ body: "self" }], unverified: [] })
    const unsure = await seenBy("writer")
    expect(unsure.unverified).toContain("stranger")
    expect(unsure.comments.map(({ body }) => body)).not.toContain("stranger")
    expect(unsure.text).toEqual({ refusal: expect.stringContaining("may not see whether stranger can write") })

    const coders = await join("coders", "write")
    await rest("self", "PUT", `teams/${coders}/members/writer`)
    for (const person of ["self", "writer"])
      expect(await seenBy(person)).toMatchObject({ text: { title: "Title" }, comments: [{}, {}], unverified: [] })
  })

  test("in a private repository, any change after the label refuses a stranger's issue", async () => {
    const { act, path, open } = await repository()
    await rest("self", "PATCH", path, { private: true })
    await rest("self", "PUT", `${path}/collaborators/stranger`, { permission: "read" })
    const [hosted, number] = [await open("writer"), await act.openIssue("stranger", "Title", "Body")]
    const textOf = async () => (await run(hosted.issues([number])))[0]!.text
    await eventually(async () => {
      await act.label(number, "go")
      return "title" in (await textOf())
    })
    // Within the label's own second, nothing shows.
    let edits = 0
    await eventually(async () => {
      await act.editIssue("stranger", number, { body: `Edit ${++edits}` })
      return "refusal" in (await textOf())
    })
    expect(await textOf()).toEqual({ refusal: expect.stringContaining("doesn't show whether its text did") })
  })

  test("a token that only writes merges by rules that it can't read, in the one way that is allowed", async () => {
    const hand = await repository()
    await rest("self", "PATCH", hand.path, { has_pull_requests: true, allow_merge_commits: false })
    const { hosted, number, head, read } = await propose(hand, "work")
    await hand.act.push("main", { other: "other\n" })
    await hand.act.protect({ checks: ["ci / {unit,e2e} *"], upToDate: true })
    await hand.act.report(head, "lint", "passed")
    expect((await read()).checks).toBe("pending")
    await hand.act.report(head, "ci / unit (a/b)", "passed")
    await eventually(async () => (await run(hosted.merge(number, { head }))).refusal?.includes("behind"))
    expect((await read()).obstacles).toEqual(["behind"])

    await rest("writer", "POST", `${hand.path}/pulls/${number}/update`)
    const { id } = await hand.act.tipOf("work")
    await hand.act.report(id, "ci / e2e (a)", "passed")
    await eventually(async () => (await run(hosted.merge(number, { head: id }))).refusal === null)
    await rest("writer", "DELETE", `${hand.path}/branches/work`)
    expect(await read()).toMatchObject({ state: "merged", head: id, mergeCommit: (await hand.act.tipOf("main")).id })
  })

  test("a failed job of Actions gives its own log, and is matched with the target's run", async () => {
    const hand = await repository()
    const job = { "runs-on": "here", steps: [{ run: "true" }] }
    const workflow = {
      name: "CI",
      on: { push: { branches: ["main"] }, pull_request: {} },
      jobs: { lint: job, test: job },
    }
    await hand.act.push("main", { ".gitea/workflows/ci.yml": JSON.stringify(workflow) })
    const { read } = await propose(hand, "work")
    const runJob = await gitea.runner(hand.path)
    for (let jobs = 0; jobs < 4; jobs++)
      await runJob(({ job, event_name }) =>
        job === "lint" ? undefined : [`\u001b[31mFailed\u001b[0m on ${event_name}`, "Expected 2"],
      )
    const { failures } = await read()
    expect(failures).toMatchObject([{ name: "CI / test (pull_request)", onTarget: "failed" }])
    const logOf = async (person) => run((await hand.open(person)).logOf(failures[0]!))
    expect(await logOf("writer")).toBe("Failed on pull_request\nExpected 2")
    await rest("self", "PATCH", hand.path, { private: true })
    expect(await logOf("self")).toBe("Failed on pull_request\nExpected 2")
    expect(await logOf("writer")).toMatch(/^Failing after/)
  })

  test("a repository that the token can no longer see is an error, and not a missing issue", async () => {
    const { act, path, open } = await repository()
    const [hosted, number] = [await open("stranger"), await act.openIssue("writer", "Title", "Body")]
    await rest("self", "PATCH", path, { private: true })
    for (const read of [hosted.issues([number]), hosted.labelled("go"), hosted.pullRequests([number])])
      expect(await failureOf(read)).toMatchObject({ kind: "lasting" })
  })

  test("a review that was not sent is not read", async () => {
    const hand = await repository()
    const { number, read } = await propose(hand, "work")
    const comments = [{ path: "work", new_position: 1, body: "Not sent" }]
    await rest("writer", "POST", `${hand.path}/pulls/${number}/reviews`, { event: "PENDING", body: "Draft", comments })
    expect((await read()).comments).toEqual([])
  })
})

describe("Gitea's token", async () => {
  const hand = await repository()
  const token = gitea.tokenOf("self")
  const openWith = (env, forges) =>
    failureOf(Effect.flatMap(forgeWith({ ...hand.env, ...env }, { forges }), (forge) => forge.open(hand.dir, "main")))

  async function listen(listener: RequestListener) {
    const server = createServer(listener).listen(0, "127.0.0.1")
    await once(server, "listening")
    onTestFinished(() => server.close().closeAllConnections())
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  }
  const through = (url: string) => ({
    GITEA_TOKEN: token,
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `url.${url}/dev/shop.git.insteadOf`,
    GIT_CONFIG_VALUE_0: hand.remoteOf("self"),
  })

  test("goes to no host that the settings don't name, not even by a redirect", async () => {
    const heard: Array<string | undefined> = []
    const other = await listen((request, response) => {
      heard.push(request.headers.authorization)
      response.writeHead(404).end()
    })
    expect((await openWith(through(other), gitea.config.forges)).message).toContain("set forges.NAME.kind")
    expect(heard).toEqual([])

    const url = await listen((_, response) => response.writeHead(302, { location: other }).end())
    await openWith(through(url), { named: { kind: "forgejo", url: `${url}/` } })
    expect(heard).toEqual([undefined])
  })

  test("is in no error, whether it is missing, mistyped or in the remote's address", async () => {
    for (const GITEA_TOKEN of ["", `${token}\n${token}`, `${token}0`]) {
      const error = await openWith({ GITEA_TOKEN }, gitea.config.forges)
      expect(error).toMatchObject({ kind: "token", message: expect.stringContaining("Set GITEA_TOKEN") })
      expect(error.message).not.toContain(token)
    }
    expect((await openWith({}, {})).message).not.toContain(token)
  })

  test("a proxy's rate limit is passing, and names its end", async () => {
    const date = "Fri, 01 Jan 2100 00:00:00 GMT"
    const url = await listen((_, response) => response.writeHead(429, { "retry-after": date }).end("<html>"))
    const error = await openWith(through(url), { named: { kind: "gitea", url } })
    expect(error).toMatchObject({ kind: "passing", retryAt: "2100-01-01T00:00:00.000Z" })
  })

  test("an outage is passing, and the same `Forge` goes on after it", async () => {
    const [hosted, number] = [await hand.open("writer"), await hand.act.openIssue("writer", "Title", "Body")]
    await run(hosted.setStatus(number, "Queued"))
    await gitea.stop()
    expect(await failureOf(hosted.setStatus(number, "At work"))).toMatchObject({ kind: "passing" })
    await gitea.start()
    await run(hosted.setStatus(number, "At work"))
    expect((await hand.act.read(number)).comments).toEqual([expect.stringMatching(/At work$/)])
  })
})
