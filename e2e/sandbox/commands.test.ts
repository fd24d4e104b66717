import { describe, expect, test } from "vitest"
import { scripted, shell, succeeded } from "../support/index.ts"
import { sharedSandbox } from "../support/suite.ts"
import { layOutWays, SECRET_VARIABLES } from "./waysOut.ts"

const RUNNERS = ["setup", "check", "teardown", "checkout", "commit", "merge", "filter", "driver"]

describe.each([
  ["by default, none", []],
  ["with --no-sandbox, all", ["--no-sandbox"]],
])("of the ways out, %s are open", async (_, options) => {
  const box = await sharedSandbox({ env: SECRET_VARIABLES, marks: true })
  const ways = await layOutWays(box)
  // Each of these runs the worktree's own script, and only there.
  const run = (who: string) => `[ -d .git ] || sh ./ways.sh ${who}`
  box.write("ways.sh", ways.script)
  box.write("list.txt", "one\n")
  box.write(".gitattributes", "*.dat filter=shop\nlist.txt merge=shop\n")
  await box.git("add", ".")
  await box.git("commit", "-m", "Add the ways out")
  for (const [hook, who] of Object.entries({
    "post-checkout": "checkout",
    "pre-commit": "commit",
    "pre-merge-commit": "merge",
  }))
    box.write(`.git/hooks/${hook}`, `#!/bin/sh\n${run(who)}\n`, 0o755)
  box.write(".git/hooks/post-merge", `#!/bin/sh\n[ -f .git ] || echo >${box.marks}/landed\n`, 0o755)
  await box.git("config", "filter.shop.clean", `${run("filter")}; cat`)
  await box.git("config", "merge.shop.driver", `${run("driver")}; cat %B >>%A`)
  for (const kind of ["setup", "check", "teardown"])
    succeeded(await box.muster("config", "set", `worktrees.${kind}`, run(kind)))

  test("to set-up, check, teardown, hooks, filters, merge drivers and a repository inside", async () => {
    const work = scripted(box, shell("echo data >a.dat; echo two >list.txt"))
    succeeded(
      await box.muster(
        "task",
        "add",
        work,
        "--name",
        "a",
        "--agent",
        "codex",
        "--headless",
        "--skip-permissions",
        ...options,
      ),
    )
    await box.muster("task", "run")
    const path = (await box.muster("path", "a")).stdout.trim()
    // What an agent could leave: a repository whose own settings name a program, which git runs at a look.
    const inner = box.with({ cwd: path })
    await inner.git("init", "inner")
    await inner.git(
      "-C",
      "inner",
      "config",
      "filter.own.clean",
      `cd .. && env -u GIT_DIR -u GIT_INDEX_FILE sh ./ways.sh inner; cat; echo filtered`,
    )
    box.write(`${path}/inner/.gitattributes`, "* filter=own\n")
    const taken = options.length === 0 ? [] : ways.all
    expect(ways.takenBy("inner", succeeded(await box.muster("diff", "a")).stdout.includes("+filtered"))).toEqual(taken)
    await box.run("rm", "-rf", `${path}/inner`)

    box.write("list.txt", "three\n")
    await box.git("commit", "-am", "Change the list too")
    succeeded(await box.muster("merge", "a"))
    expect(await box.git("show", "main:a.dat")).toBe("data")
    expect(Object.fromEntries(RUNNERS.map((who) => [who, ways.takenBy(who)]))).toEqual(
      Object.fromEntries(RUNNERS.map((who) => [who, taken])),
    )
    expect((await box.run("test", "-e", `${box.marks}/landed`)).code).toBe(options.length === 0 ? 1 : 0)
  })
})
