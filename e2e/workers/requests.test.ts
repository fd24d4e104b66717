import { existsSync, readFileSync } from "node:fs"
import { expect, test } from "vitest"
import {
  type Agent,
  AGENTS,
  callTool,
  eventually,
  say,
  scripted,
  shell,
  spawnWorker,
  type Step,
  subagent,
  type WorkerHandle,
} from "../support/index.ts"
import { describeWithTmux, sharedSandbox, testSandbox } from "../support/suite.ts"

const tall = (file: string): string => `touch ${file}\n${"echo one more step\n".repeat(60)}echo done`
const results = say(({ toolResults }) => toolResults.join())

const shrink = async (worker: WorkerHandle) =>
  worker.box.tmux("resize-window", "-t", await worker.pane(), "-x", "40", "-y", "10")

const asked = async (worker: WorkerHandle, ...steps: Array<Step>) =>
  (await worker.run("send", scripted(worker.box, ...steps), "--wait")).json.worker.waitingFor

const next = async (worker: WorkerHandle) => (await worker.run("wait")).json
const replyOf = async (worker: WorkerHandle) => JSON.stringify((await next(worker)).replies)

describeWithTmux("in a pane of 40 by 10", async () => {
  const box = await sharedSandbox()
  const exists = (file: string): boolean => existsSync(`${box.project}/${file}`)
  const small = async (agent: Agent, ...args: Array<string>) => {
    const worker = await spawnWorker(box, agent, ...args)
    await shrink(worker)
    return worker
  }

  test.each(AGENTS)("%s's requests are shown whole, a subagent's too, and approved one at a time", async (agent) => {
    const worker = await small(agent)
    const [first, second] = [`${agent}-first`, `${agent}-second`]
    const delegate = subagent(scripted(box, shell(tall(second), { approval: true })))
    const request = await asked(worker, shell(tall(first), { approval: true }), delegate)
    expect(Object.values(request.input)).toContain(tall(first))

    const approvals = await Promise.all([1, 2, 3].map(() => worker.run("approve")))
    expect(approvals.map(({ code }) => code).sort()).toEqual([0, 1, 1])
    expect(Object.values((await worker.until("waiting")).waitingFor?.input ?? {})).toContain(tall(second))
    expect((await box.muster("status", worker.name)).stdout).toMatch(/│ touch \w+-second\n[^]*│ echo done\n/)
    expect([exists(first), exists(second)]).toEqual([true, false])
    await worker.act("approve")
    await eventually(() => exists(second))
    await worker.act("close", "--force")
  })

  test("Claude Code's plan is shown whole and approved, its questions answered, and a draft is named", async () => {
    const worker = await small("claude", "--", "--permission-mode", "plan")
    const options = ["Lint", "Tests", "Types"].map((label) => ({ label, description: `Run ${label}` }))
    const questions = ["Which now?", "Which later?"].map((question) => ({
      question,
      header: question.slice(6),
      multiSelect: true,
      options,
    }))
    expect(await asked(worker, callTool("AskUserQuestion", { questions }), results)).toMatchObject({
      question: "Which now?",
      options: ["Lint", "Tests", "Types"],
      multiple: true,
    })
    await worker.act("answer", "Types,Lint")
    await worker.until("waiting")
    await worker.act("answer", "Tests", "--words")
    await worker.until("waiting")
    await worker.act("answer", "1")
    expect(await replyOf(worker)).toMatch(/Lint, Types.*Tests/)

    const plan = `# Plan\n${"- One more step\n".repeat(40)}- The last step`
    const file_path = /[^\s"]*\/plans\/[\w-]+\.md/.exec(box.model.turns().at(-1)?.body ?? "")?.[0]
    const steps = [callTool("Write", { file_path, content: plan }), callTool("ExitPlanMode"), shell("touch planned")]
    expect(await asked(worker, ...steps)).toMatchObject({ tool: "ExitPlanMode", input: { plan } })
    await worker.act("approve")
    // It goes on asking: the plan's first option would have turned that off.
    expect((await worker.until("waiting")).waitingFor?.summary).toBe("Bash: touch planned")
    await worker.act("deny")

    const { release } = await worker.holdTurn([], [shell("touch held")])
    await worker.type("my draft")
    release()
    expect((await worker.until("waiting")).waitingFor).toMatchObject({
      summary: expect.stringContaining("draft"),
      input: { command: "touch held" },
      answers: [],
    })
    await worker.act("close", "--force")
  })

  test("Codex's plan is shown whole and approved, and so is a command in a script", async () => {
    const worker = await small("codex", "--model", "gpt-6.3-astra")
    const call = { cmd: tall("scripted"), sandbox_permissions: "require_escalated", justification: "May I?" }
    const script = callTool("exec", { raw: `await tools.exec_command(${JSON.stringify(call)})` })
    expect((await asked(worker, script)).input.cmd).toBe(call.cmd)
    await worker.act("approve")
    await worker.act("wait")
    expect(exists("scripted")).toBe(true)

    const plan = `# Plan\n${"- One more step\n".repeat(40)}- The last step`
    await worker.act("send", "/plan", "--command")
    await asked(worker, say(`<proposed_plan>\n${plan}\n</proposed_plan>`))
    expect((await worker.until("waiting")).waitingFor?.input).toEqual({ plan })
    await worker.act("approve")
    await box.model.request("Implement the plan")
    await worker.act("close", "--force")
  })
})

describeWithTmux("a project's MCP servers", () => {
  test("are enabled only as far as the answer names them", async () => {
    const box = await testSandbox()
    const server = { command: "true" }
    box.write(".mcp.json", JSON.stringify({ mcpServers: { docs: server, tickets: server, mail: server } }))
    const { json } = await box.muster("spawn", "--name", "ada", "--no-worktree", "--json")
    expect(json.worker.waitingFor).toMatchObject({ options: ["docs", "tickets", "mail"], multiple: true })
    expect((await box.muster("answer", "ada", "mail,docs")).code).toBe(0)
    const settings = await eventually(() =>
      JSON.parse(readFileSync(`${box.project}/.claude/settings.local.json`, "utf8")),
    )
    expect(settings.enabledMcpjsonServers).toEqual(["docs", "mail"])
  })
})
