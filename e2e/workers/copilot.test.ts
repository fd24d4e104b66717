import { callTool, Gate, hold, say, shell, subagent, together } from "@muster/node/testing/model/index"
import { readdirSync, utimesSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { expect, test } from "vitest"
import { eventually } from "../support/eventually.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"
import { scripted, spawnWorker, succeeded, WorkerHandle } from "../support/WorkerHandle.ts"

describeWithTmux("Copilot CLI, beyond the conformance suite", () => {
  test("no message approves a request or runs a command, forms are answered, and its history is read", async () => {
    const box = await testSandbox({ agents: ["copilot"], trust: false })
    const json = async (...args: Array<string>) => succeeded(await box.muster(...args, "--json")).json
    const made = () => readdirSync(box.project).filter((name) => name.startsWith("ran"))
    const worker = new WorkerHandle(box, "c")
    const { json: spawned } = await box.muster(
      "spawn",
      " !touch ran",
      "--name",
      "c",
      "--agent",
      "copilot",
      "--no-worktree",
      "--json",
    )
    expect(spawned.worker.waitingFor.kind).toBe("trust")
    await worker.act("approve")
    await box.model.request("!touch ran")

    await worker.until("idle")
    await worker.type("my draft")
    expect(await worker.reply("exit")).toContain("exit")
    await worker.sees("❯ my draft")

    // The dialogs open while a message is waiting to go at once.
    const { release } = await worker.holdTurn([], [together(shell("touch ran-1"), shell("touch ran-2"))])
    expect((await worker.run("send", "urgent", "--now")).json.delivery).toBe("queued")
    release()
    const first = (await worker.until("waiting")).waitingFor!
    expect(first).toMatchObject({ tool: "bash", input: { command: expect.stringMatching(/^touch ran-[12]$/) } })
    expect(made()).toEqual([])
    await worker.act("approve")
    await eventually(() => made().length > 0)
    expect((await worker.until("waiting")).waitingFor!.summary).not.toBe(first.summary)
    await worker.act("deny")
    await box.model.request("urgent")
    expect(made().map((name) => `bash: touch ${name}`)).toEqual([first.summary])

    await worker.until("idle")
    const properties = {
      sizes: { type: "array", items: { type: "string", enum: ["S", "M", "L"] } },
      name: { type: "string", title: "Name" },
      colour: { type: "string", enum: ["Red", "Blue"] },
    }
    const form = callTool("ask_user", { message: "Tell me", requestedSchema: { properties } })
    const prompt = scripted(
      box,
      form,
      say(({ toolResults }) => toolResults.join()),
    )
    const { waitingFor } = (await worker.run("send", prompt, "--wait")).json.worker
    expect(waitingFor).toMatchObject({ question: "Tell me\nsizes", options: ["S", "M", "L"], multiple: true })
    for (const answer of ["S,L", "marzipan", "!touch ran-3"]) {
      await eventually(async () => (await worker.status()).waitingFor?.answers.includes("answer"))
      await worker.act("answer", answer)
    }
    const { replies } = await json("wait", "c")
    expect(JSON.stringify(replies)).toMatch(/S, ?L.*marzipan.*!touch ran-3/)
    expect(made()).toHaveLength(1)

    await worker.run("send", scripted(box, form, hold(new Gate())), "--wait")
    expect((await worker.act("interrupt")).state).toBe("idle")

    const { sessionId } = await worker.status()
    expect((await json("sessions")).sessions).toMatchObject([{ id: sessionId, state: "idle", branch: "main" }])
    expect((await json("scan")).candidates).toMatchObject([{ path: box.project, sources: ["copilot"] }])
    const { messages } = await json("show", sessionId!)
    expect(messages[0].content.trim()).toBe("!touch ran")
    const commands = messages.flatMap(({ toolCalls = [] }) => toolCalls).filter(({ name }) => name === "bash")
    expect(commands.filter(({ denied }) => denied)).toHaveLength(1)
    expect((await json("search", "urgent", "--role", "user")).hits).toMatchObject([{ sessionId, agent: "copilot" }])
    const { totals } = await json("usage", "--agent", "copilot")
    expect(totals.input).toBeGreaterThanOrEqual(700)
    expect(totals.input).toBe(5 * totals.output)

    await worker.act("send", "/new", "--command")
    expect(await worker.reply("afresh")).toBe("Reply to: afresh")
    expect((await worker.status()).sessionId).not.toBe(sessionId)
  })

  test("a resume gets past a killed agent's lock, whose pid is another process's by now", async () => {
    const box = await testSandbox({ agents: ["copilot"] })
    const worker = await spawnWorker(box, "copilot", "remember this", "--wait")
    const { transcriptPath } = await worker.status()
    await box.tmux("kill-server")
    await worker.until("stopped")
    const lock = `${dirname(transcriptPath!)}/inuse.${process.pid}.lock`
    writeFileSync(lock, `${process.pid}\n`)
    utimesSync(lock, 1000, 1000)
    expect(await worker.act("resume")).toMatchObject({ state: "idle", waitingFor: null })
    expect(await worker.reply("recall it")).toBe("Reply to: recall it")
    expect((await box.model.request("recall it")).history).toContain("remember this")
  })
})

test("each of Copilot CLI's subagents is a conversation of its own, which starts with its task", async () => {
  const box = await testSandbox({ agents: ["copilot"] })
  const json = async (...args: Array<string>) => succeeded(await box.muster(...args, "--json")).json
  const read = async (ref: string) => {
    const { messages } = await json("show", ref)
    const subagents = messages.flatMap(({ toolCalls = [] }) => toolCalls.flatMap(({ subagent }) => subagent ?? []))
    return { texts: messages.map(({ content }) => content).filter(Boolean), subagents }
  }
  const deep = scripted(box, say("Found nougat."))
  const first = scripted(box, shell("echo marzipan"), subagent(deep), say("First."))
  const second = scripted(box, say("Second."))
  const prompt = scripted(box, together(subagent(first), subagent(second)), say("Both."))
  const worker = await spawnWorker(box, "copilot", prompt, "--headless", "--skip-permissions", "--wait")
  const { sessionId } = await worker.status()

  const session = await read(worker.name)
  const [one, two] = await Promise.all(session.subagents.map(read))
  expect([session.texts, one.texts, two.texts, (await read(one.subagents[0])).texts]).toEqual([
    [prompt, "Both."],
    [first, "First."],
    [second, "Second."],
    [deep, "Found nougat."],
  ])
  const [hit, ...others] = (await json("search", "marzipan")).hits
  expect([hit, others]).toMatchObject([{ sessionId: session.subagents[0], parentSessionId: sessionId }, []])
  const { messages } = await json("show", hit.sessionId, "--from", hit.messageId)
  expect(messages[0].toolCalls).toMatchObject([{ result: expect.stringContaining("marzipan") }])
  expect((await json("usage", "--agent", "copilot")).totals.output).toBe(20 * box.model.requests.length)
})
