import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { eventually, succeeded } from "../support/index.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"

describeWithTmux("a Codex that runs through its shared daemon", () => {
  test("is listed by adopt, which says why it can't be a worker and what to do", async () => {
    const box = await testSandbox()
    const config = `${box.home}/.codex/config.toml`
    box.write(config, readFileSync(config, "utf8").replace("daemon_auto_start = false", ""))
    const pane = await box.tmux("new-session", "-d", "-x", "160", "-y", "40", "-P", "-F", "#{pane_id}", "codex")
    await eventually(async () => (await box.tmux("capture-pane", "-p", "-t", pane)).includes("· ~/shop"))

    expect(succeeded(await box.muster("adopt", "--json")).json.candidates).toMatchObject([
      { terminalId: `tmux:${pane}`, agent: "codex", sessionId: null, obstacle: expect.stringContaining("daemon") },
    ])
    expect(await box.muster("adopt", pane)).toMatchObject({ code: 1, stderr: expect.stringContaining("--no-daemon") })
    expect((await box.muster("ls", "--json")).json.workers).toEqual([])
  })
})
