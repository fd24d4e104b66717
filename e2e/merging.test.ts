import { once } from "node:events"
import { existsSync, readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { expect, onTestFinished, test } from "vitest"
import { startGitHub } from "./support/github.ts"
import { eventually, type Sandbox, shell, succeeded } from "./support/index.ts"
import { connectMcp } from "./support/mcp.ts"
import { testSandbox } from "./support/suite.ts"

/** A headless worker that gets no prompt starts no agent. */
const hire = async (box: Sandbox, name: string): Promise<string> => {
  const { cwd } = succeeded(await box.muster("spawn", "--headless", "--json", "--name", name)).json.worker
  box.write(`${cwd}/${name}.txt`, `${name}\n`)
  return cwd
}

test("two agents edit one file, and the second resolves the conflict that is handed back", async () => {
  const box = await testSandbox()
  box.model.on("Rename the shop", [shell('echo "# Store $MUSTER_PORT" > README.md')])
  box.model.on("Describe the shop", [shell("echo '# Shop of toys' > README.md")])
  box.model.on("conflicts with main", [shell("echo '# Store of toys' > README.md")])
  const spawn = ["spawn", "--headless", "--wait", "--name"]
  succeeded(
    await box.muster(...spawn, "ada", "--agent", "codex", "Rename the shop", "--", "--sandbox", "workspace-write"),
  )
  succeeded(await box.muster(...spawn, "bob", "Describe the shop", "--", "--permission-mode", "acceptEdits"))
  expect((await box.muster("ls")).stdout).toMatch(/ada.*Rename the shop\nbob.*Describe the shop/)
  expect(await box.muster("exec", "ada", "--", "sh", "-c", "cat README.md; echo $MUSTER_PORT; exit 7")).toMatchObject({
    code: 7,
    stdout: "# Store 20010\n20010\n",
  })
  expect((await box.muster("path", "bob")).stdout).toBe(`${box.project}/.worktrees/bob\n`)
  expect((await box.muster("diff", "bob", "--stat", "--json")).json.files).toEqual([
    { path: "README.md", added: 1, removed: 1 },
  ])
  expect((await box.muster("ls", "--changes")).stdout).toMatch(/ada +idle +main +1 +\+1 -1 +0 +0 +yes +bob/)

  succeeded(await box.muster("config", "set", "worktrees.check", "grep Store README.md"))
  const first = await box.muster("merge", "ada", "bob", "--commit", "--json")
  expect([first.code, first.json.merges]).toMatchObject([
    1,
    [
      { worker: "ada", status: "merged", output: "# Store 20010\n" },
      { worker: "bob", status: "conflict", conflicts: ["README.md"], commit: null },
    ],
  ])
  const second = succeeded(await box.muster("merge", "bob", "--fix", "--strategy", "squash"))
  expect([second.stdout, second.stderr]).toEqual([
    expect.stringMatching(/^Merged bob into main \(\w{7}\)\.\n$/),
    expect.stringMatching(/Handed back to bob.*Running the check/s),
  ])
  expect(await box.git("log", "--format=%s")).toBe("Describe the shop\nRename the shop\nStart")
  expect(readFileSync(`${box.project}/README.md`, "utf8")).toBe("# Store of toys\n")
  expect([await box.git("branch"), await box.git("status", "--porcelain")]).toEqual(["* main", ""])
})

test("a merge that is killed in its check leaves no process or scratch worktree, and the next one works", async () => {
  const box = await testSandbox()
  await hire(box, "ada")
  const { child } = box.startMuster("merge", "ada", "--commit", "--check", "touch ~/checking; sleep 600")
  await eventually(() => expect(existsSync(`${box.home}/checking`)).toBe(true))
  child.kill("SIGKILL")
  await eventually(() => expect(box.processes()).toEqual([]))
  expect(await box.git("worktree", "list")).not.toContain("merge.")
  expect(await box.git("log", "--format=%s")).toBe("Start")
  expect((await box.muster("merge", "ada", "--json")).json.merges[0].status).toBe("merged")
})

test("a coordinator merges only where the user allows it and under the user's check; the HTTP API merges too", async () => {
  const box = await testSandbox({ config: { worktrees: { check: { "~/shop": "test ! -e bob.txt" } } } })
  for (const name of ["ada", "bob"]) await hire(box, name)
  const { call } = await connectMcp(box)
  const both = { session_ids: ["ada", "bob"], commit: true }
  expect((await call("merge_workers", both)).error).toContain("mcp.allow_merge")
  succeeded(await box.muster("config", "set", "mcp.allow_merge", "true"))
  expect((await call("merge_workers", { ...both, check: "true" })).error).toContain("check: is unexpected")
  expect((await call("merge_workers", both)).merges).toMatchObject([{ status: "merged" }, { status: "check-failed" }])
  expect((await call("sync_workers", { session_ids: ["bob"] })).merges).toMatchObject([{ status: "merged" }])

  const [line] = await once(
    createInterface(box.startMuster("serve", "--port", "0", "--no-open", "--json").child.stdout),
    "line",
  )
  const { url, token } = JSON.parse(line)
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" }
  const api = async (path: string, body?: object) =>
    (
      await fetch(new URL(`/api${path}`, url), { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) })
    ).json()
  expect(Object.values((await api("/changes")).changes)).toMatchObject([{ files: 1, behind: 0 }])
  expect((await api("/workers/bob/merge", { check: "" })).merges).toMatchObject([{ status: "merged" }])
  expect(await box.git("ls-files")).toBe("README.md\nada.txt\nbob.txt")
})

test("pr pushes the branch and opens one pull request through gh", async () => {
  const { env, url, shop, addRemotes, close } = await startGitHub()
  onTestFinished(close)
  const box = await testSandbox({ env })
  await hire(box, "ada")
  expect((await box.muster("pr", "ada", "--commit")).stderr).toContain("has no remote")
  const remote = await addRemotes(box)
  expect((await box.muster("pr", "ada")).stderr).toContain("uncommitted work")

  expect(succeeded(await box.muster("pr", "ada", "--commit", "--draft")).stdout).toBe(`${url}\n`)
  expect((await box.muster("pr", "ada", "--json")).json).toEqual({ url, created: false })
  expect(shop.pulls).toMatchObject([{ title: "Work of ada", pull: { branch: "ada", base: "main", isDraft: true } }])
  expect(await box.git("-C", remote, "rev-parse", "ada")).toBe(await box.git("rev-parse", "ada"))
})
