import { afterAll, expect, test } from "vitest"
import { startGitea } from "../support/gitea.ts"
import { succeeded } from "../support/index.ts"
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
