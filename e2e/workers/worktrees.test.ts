import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { expect, test } from "vitest"
import { AGENTS, callTool, eventually, scripted, shell, succeeded, unique, WorkerHandle } from "../support/index.ts"
import { describeWithTmux, sharedSandbox, testSandbox } from "../support/suite.ts"

const box = await sharedSandbox({ config: { worktrees: { setup: { "~/shop": "pwd > setup.log" } } } })
box.write(".gitignore", ".env\n*.log\n")
box.write(".worktreeinclude", ".env\n")
box.write(".env", "KEY=1\n")
await box.git("add", ".")
await box.git("commit", "-m", "Ignore secrets")

/** A headless worker that gets no prompt starts no agent, which these tests don't need. */
const spawn = async (...args: Array<string>) => {
  const { json } = succeeded(await box.muster("spawn", "--headless", "--json", "--name", unique("w"), ...args))
  return { ...json, handle: new WorkerHandle(box, json.worker.name), path: json.worker.cwd }
}
const commit = async (path: string, file: string): Promise<void> => {
  box.write(`${path}/${file}`, `${file}\n`)
  await box.git("-C", path, "add", file)
  await box.git("-C", path, "commit", "-m", `Add ${file}`)
}

describeWithTmux("an agent in a worktree", () => {
  test.each(AGENTS)("%s is trusted there, and its work stays out of the main checkout", async (agent) => {
    const { worker } = succeeded(await box.muster("spawn", "--name", agent, "--agent", agent, "--json")).json
    const path = `${box.project}/.worktrees/${agent}`
    expect(worker).toMatchObject({ state: "idle", cwd: path, worktree: { path, repo: box.project } })
    const handle = new WorkerHandle(box, agent)
    await handle.run("send", scripted(box, shell("echo new-feature > feature.txt", { approval: true })), "--wait")
    await handle.act("approve")
    await handle.act("wait")
    expect((await box.muster("diff", agent)).stdout).toContain("+new-feature")
    expect(await box.git("status", "--porcelain")).toBe("")
    await handle.act("close", "--discard")
    expect(existsSync(path)).toBe(false)
  })

  test.each(["terminal", "headless"])(
    "%s codex commits from its sandbox, which keeps the user's roots and opens no hook or config",
    async (mode) => {
      const box = await testSandbox()
      const [own, gitDir] = [`${box.home}/cache/file`, `${box.project}/.git`]
      box.write(own, "")
      // The scratch home is in a temporary folder, which the sandbox would open.
      const roots = `writable_roots = ["${box.home}/cache"]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true`
      appendFileSync(`${box.home}/.codex/config.toml`, `\n[sandbox_workspace_write]\n${roots}\n`)
      const paths = [own, `${gitDir}/config`, `${gitDir}/hooks`]
      const line = `for path in ${paths.join(" ")}; do touch $path && echo $path; done >open.txt; git add . && git commit -m Open`
      const options = ["--agent", "codex", "--wait", ...(mode === "headless" ? ["--headless"] : [])]
      succeeded(await box.muster("spawn", scripted(box, shell(line)), "--name", "a", ...options))
      expect(await box.git("show", "a:open.txt")).toBe(own)
      succeeded(
        await box.muster(
          "spawn",
          scripted(box, shell("git commit --allow-empty -m No")),
          "--name",
          "b",
          ...options,
          "--",
          "-s",
          "read-only",
        ),
      )
      expect(await box.git("rev-list", "main..b")).toBe("")
    },
  )

  test.each(["terminal", "headless"])(
    "%s claude is followed into a worktree of its own, and out again",
    async (mode) => {
      const box = await testSandbox()
      const enter = scripted(box, callTool("EnterWorktree", { name: "side" }), shell("echo teeth >gear.txt"))
      const options = ["--name", "a", "--wait", ...(mode === "headless" ? ["--headless"] : [])]
      const allowed = ["--allowedTools", "EnterWorktree", "ExitWorktree", "Bash", "--permission-mode", "acceptEdits"]
      succeeded(await box.muster("spawn", enter, ...options, "--", ...allowed))
      const handle = new WorkerHandle(box, "a")
      const { enteredWorktree, transcriptPath } = await handle.status()
      expect([enteredWorktree, existsSync(transcriptPath!)]).toEqual([`${box.project}/.claude/worktrees/side`, true])
      expect((await box.muster("diff", "a")).stdout).toMatch(/^\+\+\+ b\/gear.txt\n.*\n\+teeth$/m)
      expect((await handle.run("merge")).json.merges).toMatchObject([
        { status: "blocked", reason: expect.stringContaining("side") },
      ])
      const left = await handle.act("send", scripted(box, callTool("ExitWorktree", { action: "keep" })), "--wait")
      expect(left.enteredWorktree).toBeUndefined()
    },
  )
})

test("a new worktree gets the included files and the set-up command, with a warning of uncommitted changes", async () => {
  box.write("README.md", "# Changed\n")
  const { path, warnings } = await spawn()
  await box.git("restore", "README.md")
  expect(warnings).toEqual([expect.stringContaining("uncommitted")])
  expect(readFileSync(`${path}/.env`, "utf8")).toBe("KEY=1\n")
  expect(readFileSync(`${path}/setup.log`, "utf8")).toBe(`${path}\n`)
})

test("--base picks the commit, and a --branch that is taken gets a suffix", async () => {
  await box.git("branch", "taken")
  const { worker, path } = await spawn("--branch", "taken", "--base", "main~1")
  expect(worker.worktree.branch).toMatch(/^taken.+/)
  expect(await box.git("-C", path, "rev-parse", "HEAD")).toBe(await box.git("rev-parse", "main~1"))
})

test("diff shows committed and uncommitted work, and close keeps the branch and says how to merge it", async () => {
  const { worker, path } = await spawn()
  await commit(path, "committed.txt")
  box.write(`${path}/README.md`, "# Edited\n")
  const { stdout } = await box.muster("diff", worker.name)
  for (const line of ["+committed.txt", "+# Edited"]) expect(stdout).toContain(line)

  await box.git("-C", path, "restore", "README.md")
  const closed = succeeded(await box.muster("close", worker.name))
  expect(closed.stdout + closed.stderr).toMatch(new RegExp(`git .*merge ${worker.worktree.branch}`))
  expect(existsSync(path)).toBe(false)
  expect(await box.git("show", `${worker.worktree.branch}:committed.txt`)).toBe("committed.txt")
})

test("status, close and resume follow a worker to the branch that it switched to", async () => {
  const { worker, handle, path } = await spawn()
  await box.git("-C", path, "switch", "-c", "own-idea")
  await commit(path, "idea.txt")
  expect((await handle.status()).worktree?.branch).toBe("own-idea")
  expect((await box.muster("close", worker.name)).stdout).toMatch(/1 new commit.*merge own-idea/)
  expect((await box.muster("close", worker.id)).stdout).toContain("gone already")
  await handle.act("resume")
  expect(existsSync(`${path}/idea.txt`)).toBe(true)
})

test("commands work from a shell that sits in a worktree which has been removed", async () => {
  const { worker, path } = await spawn()
  const script = 'muster close "$0" >/dev/null && muster ls --all --json'
  const { json } = succeeded(await box.with({ cwd: path }).run("sh", "-c", script, worker.name))
  expect(existsSync(path)).toBe(false)
  expect(json.workers).toContainEqual(expect.objectContaining({ id: worker.id, state: "closed" }))
})

test.each([
  ["uncommitted work", (path: string) => box.write(`${path}/README.md`, "# Edited\n")],
  ["an untracked file", (path: string) => box.write(`${path}/new.txt`, "new\n")],
  ["an edited copy of an included file", (path: string) => box.write(`${path}/.env`, "KEY=2\n")],
  [
    "commits on a detached HEAD",
    (path: string) => box.git("-C", path, "switch", "--detach").then(() => commit(path, "loose.txt")),
  ],
])("close keeps a worktree with %s and says so, until --discard", async (_, work) => {
  const { worker, handle, path } = await spawn()
  await work(path)
  const closed = succeeded(await box.muster("close", worker.name))
  expect(closed.stdout + closed.stderr).toContain("--discard")
  expect(existsSync(`${path}/README.md`)).toBe(true)
  await handle.act("close", "--discard")
  expect(existsSync(path)).toBe(false)
})

test("eight spawns at once in one repository each get a name, a worktree and a branch of their own", async () => {
  const results = await Promise.all(Array.from({ length: 8 }, () => box.muster("spawn", "--headless", "--json")))
  const worktrees = results.map((result) => succeeded(result).json.worker.worktree)
  expect(new Set(worktrees.map(({ branch }) => branch)).size).toBe(8)
  for (const { path, branch } of worktrees) expect(await box.git("-C", path, "branch", "--show-current")).toBe(branch)
})

test("a repository with no commit gets a message that names the way out", async () => {
  await box.git("init", `${box.home}/empty`)
  const { code, stderr } = await box.muster("spawn", "--headless", "--dir", `${box.home}/empty`)
  expect(code).toBe(1)
  expect(stderr).toMatch(/no commit.*--no-worktree/s)
})

test("--timeout ends a set-up command that hangs, and nothing is left of the spawn", async () => {
  const box = await testSandbox({ config: { worktrees: { setup: { "~/shop": "sleep 600" } } } })
  const { code, stderr } = await box.muster("spawn", "--headless", "--name", "slow", "--timeout", "3")
  expect([code, stderr]).toEqual([124, expect.stringMatching(/set-up command .* didn't end/)])
  expect([box.processes(), existsSync(`${box.project}/.worktrees/slow`)]).toEqual([[], false])
  expect(await box.git("branch", "--format=%(refname:short)")).toBe("main")
  expect((await box.muster("ls", "--all", "--json")).json.workers).toEqual([])
})

test.each(["set-up command", "hook"])("close --force ends a spawn whose %s hangs", async (kind) => {
  const hang = "touch ~/started; exec sleep 600"
  const box = await testSandbox({ config: { worktrees: { setup: { "~/shop": hang } } } })
  if (kind === "hook") writeFileSync(`${box.project}/.git/hooks/post-checkout`, `#!/bin/sh\n${hang}`, { mode: 0o755 })
  const spawning = box.muster("spawn", "--headless", "--name", "slow")
  await eventually(async () => expect(existsSync(`${box.home}/started`)).toBe(true))
  succeeded(await box.muster("close", "slow", "--force"))
  expect([(await spawning).code, box.processes(), existsSync(`${box.project}/.worktrees/slow`)]).toEqual([1, [], false])
})

test("after the repository is moved, doctor --fix in its new place gives a worker its worktree back", async () => {
  const box = await testSandbox()
  await box.muster("spawn", "--headless", "--name", "a")
  box.write(".worktrees/a/notes.txt", "notes\n")
  const store = `${box.home}/store`
  renameSync(box.project, store)
  expect((await box.with({ cwd: box.home }).muster("doctor")).stdout).toContain("moved or renamed")
  const there = box.with({ cwd: store })
  expect((await there.muster("doctor", "--fix", "--json")).json.findings).toContainEqual(
    expect.objectContaining({ check: "worktrees", status: "fixed" }),
  )
  const path = `${store}/.worktrees/a`
  expect((await there.muster("status", "a", "--json")).json.worker).toMatchObject({
    cwd: path,
    project: store,
    worktree: { path, repo: store },
  })
  expect((await there.muster("diff", "a")).stdout).toContain("+notes")
})
