import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { expect, test } from "vitest"
import { writingTask } from "../support/backlog.ts"
import { Gate, hold, say, shell, succeeded } from "../support/index.ts"
import { describeWithTmux, sharedSandbox } from "../support/suite.ts"

describeWithTmux("the morning after", async () => {
  const box = await sharedSandbox()
  const task = async (...args: Array<string>) => succeeded(await box.muster("task", ...args)).stdout

  test("a month later, tasks are reported, compared and reverted, though the log has forgotten their workers", async () => {
    box.model.on("Add prices", [shell("echo 5 > prices"), say("Add prices\n\nIn cents.\nCOMPLETED")])
    box.model.on("Add a total", [shell("echo 6 >> prices")])
    box.model.on("Add tax", [shell("echo half > tax"), say("BLOCKED: which rate?")])
    const options = { headless: true, reviewer: "none", check: "test ! -e broken" }
    const tasks = [
      writingTask("prices", "Add prices", "codex", options),
      writingTask("total", "Add a total", "codex", { ...options, after: ["prices"] }),
      writingTask("tax", "Add tax", "codex", options),
    ]
    await task("add", "--file", box.write("../tasks.json", JSON.stringify({ tasks })))
    const { stdout } = await box.muster("task", "run")
    expect(stdout).toMatch(
      /^Needs you \(1\).*which rate.*muster task retry tax --message.*prices \(1 file \+1 -0.*In cents/s,
    )
    expect(await task("report")).toContain(stdout.trim())
    expect((await box.muster("ls", "--summary")).stdout).toBe("1 waiting\n")
    expect(succeeded(await box.muster("diff", "total")).stdout).toMatch(/^ 5\n\+6$/m)
    await task("edit", "tax", "--priority", "-3", "--no-auto-merge", "--after", "")
    expect(JSON.parse(await task("show", "tax", "--json")).tasks).toMatchObject([
      { state: "waiting", priority: -3, autoMerge: false, changes: { files: 1 } },
    ])
    await task("cancel", "--all")

    const home = `${box.home}/.muster`
    for (const name of readdirSync(home)) if (name.startsWith("events")) rmSync(`${home}/${name}`, { recursive: true })
    expect((await box.muster("status", "tax")).code).not.toBe(0)
    expect(await task("diff", "tax")).toContain("+half")
    expect(await task("diff", "prices", "--stat")).toMatch(/prices +\+1/)
    expect(await task("report", "--markdown")).toMatch(/## Merged \(2\).*In cents/s)
    expect((await box.muster("task", "revert", "prices")).stderr).toMatch(/total came after prices.*--with-later/)
    expect(await task("revert", "prices", "--with-later")).toContain("Reverted prices, total.")
    expect([existsSync(`${box.project}/prices`), await box.git("status", "--short")]).toEqual([false, ""])
    expect(await box.git("log", "-1", "--format=%an: %s")).toBe(
      `${await box.git("config", "user.name")}: Revert prices, total`,
    )

    await task("retry", "prices")
    expect(await task("run")).toMatch(/Merged \(1\)\n {2}prices/)
    await task("revert", "prices")
    expect(await box.git("log", "-1", "--format=%s")).toBe("Revert prices")
  })

  test("a planner can't write, is handed back a bad plan, and is stopped by its budget", async () => {
    const plan = "tasks:\n  - name: cart\n    prompt: Add a cart\n"
    box.model.on("Plan this", [shell("touch planted"), say(`\`\`\`yaml\n${plan}\`\`\``)])
    box.model.on('has no "criteria"', [say(`\`\`\`yaml\n${plan}    criteria: [It adds up]\n\`\`\``)])
    const out = `${box.home}/cart.yaml`
    const made = succeeded(await box.muster("task", "plan", "A cart", "--agent", "codex", "--out", out))
    expect(made.stderr).toMatch(/Handed back.*Planned 1 task/s)
    expect([readFileSync(out, "utf8"), existsSync(`${box.project}/planted`)]).toEqual([
      `${plan}    criteria: [It adds up]\n`,
      false,
    ])
    expect((await box.muster("task", "plan", "A cart", "--out", out)).stderr).toContain("is there already")

    box.model.on("Plan this", [shell("ls"), hold(new Gate())])
    const spent = await box.muster("task", "plan", "A cart", "--agent", "codex", "--budget", "0.00001")
    expect([spent.code, spent.stderr]).toEqual([1, expect.stringMatching(/budget of .* is spent/)])
    expect(succeeded(await box.muster("ls", "--json")).json.workers).toEqual([])
  })
})
