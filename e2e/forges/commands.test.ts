import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { afterAll, expect, test } from "vitest"
import { startGitea } from "../support/gitea.ts"
import { cloneInto, SHELL_BACKLOG } from "../support/hostedBacklog.ts"
import { eventually, REPOSITORY, succeeded } from "../support/index.ts"
import { testSandbox } from "../support/suite.ts"

const gitea = await startGitea()
afterAll(gitea.dispose)

test("pr from a fork opens its own pull request, and never gives a stranger's of the same branch name", async () => {
  const { act, path, git, remoteOf } = await gitea.repository("forked")
  await act.fork("stranger")
  await act.push("ada", { theirs: "theirs\n" }, { fork: "stranger" })
  const theirs = await gitea.rest("stranger", "POST", `${path}/pulls`, {
    head: "stranger:ada",
    base: "main",
    title: "Mine",
  })
  const dir = await act.fork("writer")
  // The fork's main is behind the repository's.
  await act.push("main", { newer: "newer\n" })
  const box = await testSandbox({ env: gitea.envOf("writer"), config: gitea.config })
  const inFork = box.with({ cwd: dir })
  await inFork.git("fetch", "-q", "upstream")
  await inFork.git("checkout", "-q", "--no-track", "-B", "main", "upstream/main")
  const { cwd } = succeeded(await inFork.muster("spawn", "--headless", "--json", "--name", "ada")).json.worker
  box.write(`${cwd}/ada.txt`, "ada\n")

  const { url, created } = succeeded(await inFork.muster("pr", "ada", "--commit", "--json")).json
  expect([created, url === theirs.html_url]).toEqual([true, false])
  expect((await inFork.muster("pr", "ada", "--json")).json).toEqual({ url, created: false })
  expect(await gitea.rest("writer", "GET", `${path}/pulls/${url.split("/").at(-1)}`)).toMatchObject({
    body: "- Work of ada",
    head: { ref: "ada", sha: await inFork.git("rev-parse", "ada"), repo: { full_name: "writer/forked" } },
  })
  expect(await git("ls-remote", "--heads", remoteOf("writer"), "ada")).toBe("")
})

test("the guide's set-up for Gitea takes an issue through a failed check to a protected branch", async () => {
  const hand = await gitea.repository("guided")
  const { act, path } = hand
  await act.protect({ checks: ["ci"] })
  await act.openIssue("writer", "Add a file", '$ echo "token: $GITEA_TOKEN" > file')
  const box = await testSandbox({ config: SHELL_BACKLOG })
  await cloneInto(box, hand)
  const [, commands] = /```sh\n(export GITEA_TOKEN.*?)```/s.exec(readFileSync(`${REPOSITORY}/docs/forges.md`, "utf8"))
  const script = commands.replace("YOUR_TOKEN", gitea.tokenOf("writer")).replace("https://git.example.com", gitea.url)
  const run = box.start("sh", "-ec", script)
  const headAfter = (before?: string) =>
    eventually(async () => {
      expect(run.child.exitCode, run.stderr()).toBe(null)
      const [pull] = await gitea.rest("writer", "GET", `${path}/pulls`)
      return pull?.head.sha !== before && pull?.head.sha
    })
  const first = await headAfter()
  await act.report(first, "ci", "failed", "$ echo mended >> file")
  await act.report(await headAfter(first), "ci", "passed")
  succeeded(await run.exited)

  const { id } = await act.tipOf("main")
  expect(await hand.git("show", `${id}:file`)).toBe("token: \nmended")
  expect((await box.muster("task", "ls", "--json")).json.tasks).toMatchObject([
    { state: "merged", commit: id, issue: { number: 1 }, pullRequest: { number: 2 } },
  ])
  expect((await gitea.rest("writer", "GET", `${path}/issues/1`)).state).toBe("closed")
  expect((await act.read(1)).comments).toEqual([expect.stringContaining(`merged into main, as ${id}`)])
  expect(await box.git("branch", "--format=%(refname:short)")).toBe("main")
})

test("from a fork, stacked work gets a pull request of its own change once a person has squashed the earlier", async () => {
  const { act, path, git } = await gitea.repository("stacked")
  const box = await testSandbox({ env: gitea.envOf("writer"), config: { ...SHELL_BACKLOG, ...gitea.config } })
  // Gitea's folder is another user's, which no sandbox can enter.
  succeeded(await box.run("cp", "-r", await act.fork("writer"), `${box.home}/fork`))
  const inFork = box.with({ cwd: `${box.home}/fork` })
  await inFork.git("fetch", "-q", "upstream")
  await inFork.git("checkout", "-q", "--no-track", "-B", "main", "upstream/main")
  await act.protect({ checks: ["ci"] })
  const add = async (...args: Array<string>) => succeeded(await inFork.muster("task", "add", "--pr", ...args))
  await add("$ echo one > file", "--name", "a")
  await add("$ echo two >> file", "--name", "b", "--stack", "--check", "grep one file", "--after", "a")
  const run = inFork.startMuster("task", "run", "--follow")
  const hasSaid = (pattern: RegExp) => eventually(() => expect(run.stderr()).toMatch(pattern) ?? true, 150_000)
  const squash = async (number: number) => {
    const { head, user } = await eventually(() => gitea.rest("writer", "GET", `${path}/pulls/${number}`))
    await act.report(head.sha, "ci", "passed")
    const commits = await gitea.rest("writer", "GET", `${path}/pulls/${number}/commits`)
    expect([head.repo.full_name, user.login, commits.length]).toEqual(["writer/stacked", "writer", 1])
    await eventually(() => act.merge(number).then(() => true))
  }
  await hasSaid(/review +b +Its work is done/)
  await squash(1)
  await squash(2)
  await hasSaid(/merged +b/)
  succeeded(await inFork.muster("task", "stop"))
  expect(await git("show", `${(await act.tipOf("main")).id}:file`)).toBe("one\ntwo")
  expect((await inFork.muster("task", "ls", "--json")).json.tasks).toMatchObject([
    { state: "merged" },
    { state: "merged" },
  ])
})

test("over HTTP a label adds its issues, and what the forge refuses is a 502", async () => {
  const hand = await gitea.repository("served")
  await hand.act.label(await hand.act.openIssue("writer", "Sum", ""), "go")
  const box = await testSandbox({ env: gitea.envOf("writer"), config: gitea.config })
  await cloneInto(box, hand)
  const server = box.startMuster("serve", "--port", "0", "--no-open", "--json")
  const { url, token } = JSON.parse((await once(createInterface(server.child.stdout), "line"))[0])
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" }
  const add = (task: object) =>
    fetch(new URL("/api/tasks", url), { method: "POST", headers, body: JSON.stringify({ tasks: [task] }) })
  expect(await (await add({ label: "go", pr: true })).json()).toMatchObject({
    tasks: [{ name: "1-sum", pr: true, issue: { number: 1 } }],
  })
  expect((await add({ issue: `${gitea.url}/dev/other/issues/1` })).status).toBe(502)
})
