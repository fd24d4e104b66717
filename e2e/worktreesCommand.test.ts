import { existsSync } from "node:fs"
import { expect, test } from "vitest"
import { testSandbox } from "./support/suite.ts"

test("worktrees lists each with its worker and work, and prune removes only a closed worker's clean one", async () => {
  const box = await testSandbox()
  await Promise.all(["open", "dirty", "tidied"].map((name) => box.muster("spawn", "--headless", "--name", name)))
  for (const name of ["dirty", "tidied"]) box.write(`.worktrees/${name}/notes.txt`, "work\n")
  await box.muster("close", "dirty", "tidied")
  const tidied = box.with({ cwd: `${box.project}/.worktrees/tidied` })
  await tidied.git("add", ".")
  await tidied.git("commit", "-m", "Notes")

  // From outside the repository, the known workers lead to it.
  const { stdout } = await box.with({ cwd: box.root }).muster("worktrees")
  const rows = stdout.trimEnd().split("\n").slice(1).sort()
  expect(rows.map((row) => row.split(/ {2,}/))).toEqual([
    ["dirty (closed)", "dirty", "dirty", "0", "~/shop/.worktrees/dirty"],
    ["open", "open", "clean", "0", "~/shop/.worktrees/open"],
    ["tidied (closed)", "tidied", "clean", "1", "~/shop/.worktrees/tidied"],
  ])

  const { json } = await box.muster("worktrees", "prune", "--project", ".", "--json")
  expect([json.removed, json.kept.length]).toMatchObject([[{ name: "tidied" }], 2])
  expect(existsSync(`${box.project}/.worktrees/dirty/notes.txt`)).toBe(true)
  expect(await box.git("show", "tidied:notes.txt")).toBe("work")
})
