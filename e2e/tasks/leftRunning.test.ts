import { existsSync, rmSync } from "node:fs"
import { expect, it } from "vitest"
import { eventually, say, scripted, shell, succeeded } from "../support/index.ts"
import { testSandbox } from "../support/suite.ts"

const config = { tasks: { reviewer: "none" } }

it("what a contained agent leaves running gets a minute, and is then ended and named", async () => {
  const box = await testSandbox({ trust: false, config })
  const before = box.processes()
  const detached = (command: string) => `setsid sh -c '${command}' </dev/null >/dev/null 2>&1 &`
  const start = shell(`${detached("sleep 8; echo rows >$PWD/table")} ${detached("sleep 999")} echo notes >notes`)
  const prompt = scripted(box, start, say("Add the table\nCOMPLETED"))
  succeeded(await box.muster("task", "add", prompt, "--auto-merge", "--check", "test -s table"))
  const { tasks } = succeeded(await box.muster("task", "run", "--json")).json
  expect(tasks).toMatchObject([{ state: "merged", detail: expect.stringMatching(/ended after 60 s: sleep 999/) }])
  expect(await box.git("log", "-1", "--format=%s")).toBe("Add the table")
  await eventually(() => expect(box.processes().filter((pid) => !before.includes(pid))).toEqual([]))
})

it("a set-up that has worked and then fails is waited for, at a merge and at a start", async () => {
  const box = await testSandbox({ trust: false, marks: true, config })
  const down = `${box.marks}/down`
  succeeded(await box.muster("config", "set", "worktrees.setup", `test ! -e ${down}`))
  const add = async (name: string, command: string) =>
    succeeded(
      await box.muster("task", "add", scripted(box, shell(command)), "--name", name, "--auto-merge", "--check", "true"),
    )
  await add("a", `echo a >a; touch ${down}`)
  await add("b", "echo b >b")
  const run = box.muster("task", "run", "--jobs", "1", "--json")
  const timelines = async () => (await box.muster("task", "ls", "--json")).json.tasks.map(({ timeline }) => timeline)
  await eventually(async () =>
    expect(await timelines()).toEqual(
      Array(2).fill(expect.arrayContaining([expect.objectContaining({ what: "limited" })])),
    ),
  )
  expect(existsSync(`${box.project}/a`)).toBe(false)
  rmSync(down)
  expect((await run).json.tasks).toMatchObject(Array(2).fill({ state: "merged", attempts: 1 }))
})
