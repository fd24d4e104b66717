import { execFileSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { inSandbox, type Sandbox } from "./support/index.ts"

/** The first files are committed, and the others ignored. */
const stage = (box: Sandbox, committed: Record<string, string>, ignored: Record<string, string> = {}) => {
  const files = { ...committed, ...ignored, ".gitignore": [...Object.keys(ignored), "made"].join("\n") }
  for (const [file, text] of Object.entries(files)) box.write(`${box.project}/${file}`, text)
  execFileSync("sh", ["-c", "git add . && git commit -qm Stage"], { cwd: box.project, env: box.env })
}
const makefile = (check: string, setUp = "touch made") => ({ Makefile: `setup:\n\t${setUp}\ntest:\n\t@${check}\n` })
const init = async (box: Sandbox, ...flags: Array<string>) => {
  const { code, stdout } = await box.muster("init", "--json", ...flags)
  return { code, ...JSON.parse(stdout) }
}

test("a proposal is tried before anything is saved, and once it is, tasks no longer point to init", () =>
  inSandbox(async (box) => {
    stage(box, makefile("test -f made && test -f .env && test ! -e .env.production"), {
      ".env": "A=1",
      ".env.production": "A=2",
    })
    const said = async () => (await box.muster("task", "add", "Do it")).stderr
    const proposed = { code: 0, setup: "make setup", check: "make test", include: [".env"], trial: { passed: true } }
    expect(await init(box)).toMatchObject({ ...proposed, saved: false })
    expect(existsSync(`${box.project}/.worktreeinclude`)).toBe(false)
    expect(await said()).toMatch(/make setup.*\.env.*muster init/)

    expect(await init(box, "--yes")).toMatchObject({ ...proposed, saved: true })
    expect(readFileSync(`${box.project}/.worktreeinclude`, "utf8")).toBe("/.env\n")
    expect((await box.muster("config", "get", "worktrees.check", "--repo", ".")).stdout).toBe('"make test"\n')
    expect(await said()).not.toContain("muster init")
    expect(await init(box, "--yes")).toMatchObject({ ...proposed, saved: false })
  }))

test.each([
  ["ignored", makefile("cat 'conf/my local.json'"), /passes with conf\/my local\.json, which git ignores/],
  ["red", makefile("cat other.txt; false"), /fails on main by itself/],
  ["setup", makefile("true", "false"), /set-up `make setup` exited 2/],
  ["unchecked", {}, /how it is tested/],
])("a trial that fails names its cause: %s", (cause, files, message) =>
  inSandbox(async (box) => {
    stage(box, files, { "conf/my local.json": "{}", "other.txt": "" })
    expect(await init(box)).toMatchObject({
      code: 1,
      trial: { passed: false, cause, message: expect.stringMatching(message) },
    })
  }),
)

test("a host that the sandbox refuses is named, with the command that lets the trial pass", () =>
  inSandbox(async (box) => {
    const { host, port } = new URL(box.model.url)
    stage(box, makefile(`curl -s --noproxy '' -x "$$HTTP_PROXY" http://${host}/ | (! grep refused)`))
    const { sandbox, trial } = await init(box)
    expect([sandbox, trial.cause, trial.message]).toEqual([true, "refused", expect.stringContaining(port)])
    const [{ action, args, options }] = trial.advice
    expect(
      (await box.muster(...action.split(" "), ...args, ...(options?.repo ? ["--repo", options.repo] : []))).code,
    ).toBe(0)
    expect((await init(box)).trial.passed).toBe(true)
  }))
