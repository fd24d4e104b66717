import { once } from "node:events"
import { chmodSync, statSync } from "node:fs"
import { dirname, join } from "node:path"
import { Worker as Thread } from "node:worker_threads"
import type { Conversation, Message, ScanResult, SearchResult, SessionList, UsageReport } from "@muster/contracts"
import { claude, jsonl, uuid } from "@muster/core/history/fixtures/records"
import { describe, expect, test } from "vitest"
import {
  AGENTS,
  type Commands,
  eventually,
  MUSTER,
  say,
  scripted,
  shell,
  subagent,
  succeeded,
  unique,
} from "./support/index.ts"
import { describeWithTmux, sharedSandbox, sharedWorker, testSandbox } from "./support/suite.ts"

const json = async <A>(box: Commands, ...args: Array<string>): Promise<A> =>
  JSON.parse(succeeded(await box.muster(...args, "--json")).stdout)

/** The messages that `show --follow --json` has printed so far, each as it last came. */
const followed = (stdout: string): Array<Message> => {
  const updates: Array<Conversation> = stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
  const since = updates.slice(
    Math.max(
      0,
      updates.findLastIndex(({ reset }) => reset),
    ),
  )
  return [...new Map(since.flatMap(({ messages }) => messages).map((message) => [message.id, message])).values()]
}

for (const agent of AGENTS) {
  describeWithTmux(`the history of a real ${agent}`, async () => {
    const box = await sharedSandbox()
    const worker = sharedWorker(box, agent)
    const session = async () => (await json<SessionList>(box, "sessions")).sessions[0]

    test("is followed through a turn with a tool call, and on into the next session", async () => {
      const follower = box.startMuster("show", worker.name, "--follow", "--json")
      const messages = () => followed(follower.stdout())
      const turn = await worker.holdTurn([shell("ls")], [say("One file.")])
      await eventually(() => messages().some(({ toolCalls }) => toolCalls?.[0]?.result?.includes("README.md")))
      expect(await session()).toMatchObject({ agent, cwd: box.project, branch: "main", state: "busy" })
      turn.release()
      await eventually(() => messages().some(({ content }) => content === "One file."))
      const { id } = (await session())!
      expect(messages()).toEqual((await json<Conversation>(box, "show", id.slice(0, 8))).messages)
      expect(messages().filter(({ role }) => role === "user")).toMatchObject([{ content: turn.prompt }])

      await worker.until("idle")
      await worker.startNewSession(agent)
      const reply = await worker.reply("afresh")
      await eventually(() => messages().at(-1)?.content === reply)
      expect(messages().filter(({ role }) => role === "user")).toMatchObject([{ content: "afresh" }])
      await follower.stop()
    })

    test("opens a subagent from its call, finds its words and counts its tokens", async () => {
      const task = unique("survey")
      await worker.reply(scripted(box, subagent(task), say("Delegated.")))
      const { sessionId, messages } = await json<Conversation>(box, "show", worker.name)
      const [child] = messages.flatMap(({ toolCalls = [] }) => toolCalls.flatMap((call) => call.subagent ?? []))
      await eventually(async () => (await box.muster("show", child!)).stdout.includes(`Reply to: ${task}`))
      const { hits } = await json<SearchResult>(box, "search", task, "--role", "assistant")
      expect(hits).toContainEqual(expect.objectContaining({ sessionId: child, parentSessionId: sessionId }))
      await eventually(async () => {
        const { rows } = await json<UsageReport>(box, "usage", "--by", "worker")
        const answered = box.model.requests.filter(({ kind }) => kind !== "title").length
        return rows.length === 1 && rows[0]!.key === worker.name && rows[0]!.total === answered * 120
      })
    })

    test("marks a prompt that the agent took back, and only that, and costs what its worker's sessions took", async () => {
      const { prompt } = await worker.holdTurn()
      await worker.act("interrupt")
      await worker.reply("instead")
      const { messages } = await json<Conversation>(box, "show", worker.name)
      // Codex keeps an interrupted prompt in the conversation.
      const takenBack = agent === "claude" ? [prompt] : []
      expect(messages.filter(({ withdrawn }) => withdrawn).map(({ content }) => content)).toEqual(takenBack)

      const { rows } = await json<UsageReport>(box, "usage", "--by", "model")
      for (const { key } of rows)
        succeeded(await box.muster("config", "set", `prices.${key}`, '{"input":1e4,"output":0}'))
      const { totals } = await json<UsageReport>(box, "usage", worker.name)
      expect(totals).toMatchObject({
        total: rows.reduce((sum, { total }) => sum + total, 0),
        costUsd: totals.input / 100,
      })
      const refused = await worker.run("send", "more", "--budget", "1")
      expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("budget of $1.00 is spent") })
    })
  })
}

describe("the history commands", () => {
  test("mark added projects, and tell missing, unreadable and empty apart", async () => {
    const box = await testSandbox({ unprivileged: true })
    box.write(claude.path(uuid("c1"), box.home), jsonl(claude.user("hello", { cwd: box.project })))
    box.write(claude.path(uuid("c2"), box.home), "")
    chmodSync(box.write(claude.path(uuid("c3"), box.home), jsonl(claude.user("secret"))), 0)

    expect(await json(box, "projects", "add", ".")).toEqual({ projects: [box.project] })
    const scan = await json<ScanResult>(box, "scan")
    expect(scan).toMatchObject({ candidates: [{ path: box.project, alreadyImported: true }], skipped: 1 })
    expect(await box.muster("projects", "add", "nowhere")).toMatchObject({ code: 2 })
    expect(await json(box, "projects", "remove", "~/shop")).toEqual({ projects: [] })

    const { mtimeNs } = statSync(claude.path(uuid("c1"), box.home), { bigint: true })
    expect(await json(box, "show", "c1")).toMatchObject({ conversationMtimeNs: String(mtimeNs) })
    expect(await box.muster("show", "c2")).toMatchObject({ code: 0, stderr: expect.stringContaining("no messages") })
    expect(await box.muster("show", "c3")).toMatchObject({ code: 1, stderr: expect.stringContaining("Can't read") })
    expect(await box.muster("show", "c4")).toMatchObject({ code: 1, stderr: expect.stringContaining("No session") })
  })

  test("print a long conversation in parts, as one document or in words", async () => {
    const box = await testSandbox()
    const turn = (n: number) => [claude.calls(`m${n}`, `t${n}`), claude.result(`t${n}`, "jam ".repeat(2 ** 19))]
    box.write(claude.path(uuid("c1"), box.home), jsonl(...[1, 2, 3, 4].flatMap(turn), claude.says("m", "Done.")))
    const { messages, earlier } = await json<Conversation>(box, "show", "c1")
    expect([earlier, messages.length, messages.at(-1)?.content]).toEqual([0, 5, "Done."])
    expect((await box.muster("show", "c1")).stdout.match(/▸ Bash|Done\./g)).toHaveLength(5)
  })

  test("name a model that has no price, in the table and in CSV, where its name is no formula", async () => {
    const box = await testSandbox()
    const message = {
      id: "m",
      role: "assistant",
      model: "=1+1",
      content: [],
      usage: { input_tokens: 7, output_tokens: 2 },
    }
    box.write(claude.path(uuid("c1"), box.home), jsonl(claude.user("tea"), { ...claude.says("m", "Yes."), message }))
    const usage = async (...args: Array<string>) =>
      succeeded(await box.muster("usage", "--by", "model", ...args)).stdout
    expect(await usage()).toMatch(/=1\+1 .* no price\n.*list prices.*No price for =1\+1/s)
    expect(await usage("--csv")).toBe(
      "model,input,output,cacheWrite,cacheRead,total,costUsd,unpriced\n'=1+1,7,2,0,0,9,,'=1+1\n",
    )
  })

  test("have a counting thread that works, which no total would show: its jobs are otherwise done again", async () => {
    const box = await testSandbox()
    const path = box.write(claude.path(uuid("c1"), box.home), jsonl(claude.user("tea"), claude.spends("m1", 9)))
    const thread = new Thread(join(dirname(MUSTER), "meter.js"), { env: {} })
    const info = { kind: "file", size: statSync(path).size, mtimeMs: 0, identity: "" }
    thread.postMessage([{ file: { agent: "claude", home: "", path, id: uuid("c1") }, info }])
    const [[metered]] = await once(thread, "message").finally(() => thread.terminate())
    expect([...metered.numbers]).toContain(9)
  })

  test("count a large history on threads, and finish an index that was killed, from two processes at once", async () => {
    const box = await testSandbox()
    const output = claude.result("t", "x".repeat(2 ** 20))
    for (let n = 100; n < 230; n++) {
      box.write(claude.path(uuid(`c${n}`), box.home), jsonl(claude.user(`tea ${n}`), output, claude.spends(`m${n}`, 9)))
    }
    expect((await json<UsageReport>(box, "usage")).totals.total).toBe(130 * 330)

    const build = box.startMuster("search", "tea")
    await eventually(() => statSync(`${box.musterHome}/cache/search.db`, { throwIfNoEntry: false })?.size)
    await build.stop("SIGKILL")
    const results = await Promise.all([1, 2].map(() => json<SearchResult>(box, "search", "tea", "--limit", "0")))
    expect(results.map(({ hits }) => new Set(hits.map(({ snippet }) => snippet)).size + hits.length)).toEqual([
      260, 260,
    ])
  })
})
