import { callTool, say, shell, subagent } from "@muster/node/testing/model/index"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { eventually } from "../support/eventually.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"
import { scripted, succeeded, WorkerHandle } from "../support/WorkerHandle.ts"

describeWithTmux("OpenCode, beyond the conformance suite", () => {
  test("its port is guarded, its requests are exact, and its history is read without a write", async () => {
    const box = await testSandbox({ agents: ["opencode"] })
    const json = async (...args: Array<string>) => succeeded(await box.muster(...args, "--json")).json
    await json("spawn", "--name", "o", "--agent", "opencode", "--no-worktree", "--model", "scripted/large")
    const worker = new WorkerHandle(box, "o")

    const listed = (await box.run("ps", "-ww", "-o", "args=", "-p", box.processes().join())).stdout
    const port = /opencode --port (\d+) --hostname 127\.0\.0\.1/.exec(listed)![1]
    expect((await fetch(`http://127.0.0.1:${port}/session`)).status).toBe(401)
    const echo = say(({ toolResults }) => toolResults.at(-1)!.trim())
    const password = await worker.reply(scripted(box, shell("echo $OPENCODE_SERVER_PASSWORD"), echo))
    const headers = { authorization: `Basic ${btoa(`opencode:${password}`)}` }
    expect((await fetch(`http://127.0.0.1:${port}/session`, { headers })).status).toBe(200)
    expect(listed).not.toContain(password)
    expect((await worker.run("send", "/new", "--command")).stderr).toContain("only from a person")

    // The settings allow `echo` and say nothing of edits. A subagent asks as its parent does.
    const input = { filePath: join(box.project, "note.txt"), content: "marzipan\n".repeat(200) }
    const helping = scripted(box, shell("echo ok"), callTool("write", input))
    const questions = [
      {
        question: "Which?",
        header: "Q",
        multiple: true,
        options: [..."ABC"].map((label) => ({ label, description: "" })),
      },
      { question: "Why?", header: "Q", options: [{ label: "None", description: "" }] },
    ]
    const prompt = scripted(box, subagent(helping), callTool("question", { questions }), echo)
    expect((await worker.run("send", prompt, "--wait")).json.worker.waitingFor).toMatchObject({ tool: "write", input })
    await worker.sees("Permission required")
    await worker.act("approve")
    expect((await worker.until("waiting")).waitingFor).toMatchObject({ question: "Which?", multiple: true })
    expect((await worker.act("answer", "A,C")).waitingFor).toMatchObject({ question: "Why?" })
    await worker.act("answer", "just so")
    expect((await worker.act("wait")).state).toBe("idle")
    expect(readFileSync(input.filePath, "utf8")).toBe(input.content)
    await worker.sees("just so")

    await worker.type("my draft")
    expect(await worker.reply("!touch ran")).toBe("Reply to: !touch ran")
    await worker.sees("my draft")
    expect(existsSync(join(box.project, "ran"))).toBe(false)
    const models = box.model.requests.filter(({ kind }) => kind !== "title").map(({ model }) => model)
    expect(new Set(models)).toEqual(new Set(["large"]))

    const { sessionId } = await worker.status()
    await worker.act("close")
    await eventually(() => box.processes().length === 0)
    const data = join(box.home, ".local/share/opencode")
    // Any reader of a database with a log writes its place into the shared index.
    const stored = () =>
      readdirSync(data).flatMap((name) =>
        /\.db(-wal)?$/.test(name) ? [name, readFileSync(join(data, name), "latin1")] : [],
      )
    const before = stored()

    expect((await json("scan")).candidates).toMatchObject([
      { path: box.project, sources: ["opencode"], threadCount: 1 },
    ])
    expect((await json("sessions")).sessions).toMatchObject([{ id: sessionId, title: "Scripted session" }])
    const { messages } = await json("show", sessionId!)
    expect(messages.at(-3).content).toMatch(/"Which\?"="A, C".*"Why\?"="just so"/)
    const helper = messages[4].toolCalls[0].subagent
    expect((await json("search", "marzipan")).hits).toMatchObject([{ sessionId: helper, parentSessionId: sessionId }])
    const { totals } = await json("usage", "--agent", "opencode")
    expect(totals).toMatchObject({ input: 100 * models.length, output: 20 * models.length })
    expect(totals.costUsd).toBeCloseTo(0.002 * models.length)
    expect(stored().join() === before.join()).toBe(true)
  })
})
