import { existsSync, symlinkSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { AWKWARD, hundredKilobytes } from "../support/awkward.ts"
import {
  AGENTS,
  defaultReply,
  eventually,
  fail,
  remark,
  say,
  scripted,
  shell,
  spawnWorker,
  succeeded,
  unique,
} from "../support/index.ts"
import { folderOf } from "../support/sandbox.ts"
import { sharedSandbox, sharedWorker, testSandbox } from "../support/suite.ts"

const box = await sharedSandbox()

describe.each(AGENTS)("a headless %s worker", (agent) => {
  const worker = sharedWorker(box, agent, "--headless")

  test("keeps one session from turn to turn, and replies with each turn's answer alone", async () => {
    const first = scripted(box, remark("Looking."), shell("cat README.md"), say("It is a shop."))
    expect(await worker.reply(first)).toBe("It is a shop.")
    const second = unique("second")
    expect(await worker.reply(second)).toBe(defaultReply(second))
    const { history, sessionId } = await box.model.request(second)
    expect(history).toEqual([first, "Looking.", "It is a shop.", second])
    expect(await worker.status()).toMatchObject({ mode: "headless", state: "idle", sessionId, terminalId: null })
  })

  test("goes on with a turn after its sender has exited, and queues the next message behind it", async () => {
    const { release } = await worker.holdTurn()
    const next = unique("next")
    expect((await worker.run("send", next)).json).toMatchObject({ delivery: "queued", worker: { state: "busy" } })
    expect((await worker.run("close")).code).toBe(1)
    release()
    expect(await worker.act("wait")).toMatchObject({ state: "idle", queued: [] })
    expect(box.model.turns(next)).toHaveLength(1)
  })

  test.each(
    Object.entries({
      "a leading /": AWKWARD["a leading /"]!,
      "a leading -": AWKWARD["a leading -"]!,
      "100 KB": hundredKilobytes,
    }),
  )("takes %s as text", async (_, make) => {
    const mark = unique("mark")
    expect(await worker.reply(make(mark))).toContain(mark)
    expect(box.model.turns(mark).map(({ prompt }) => prompt)).toEqual([make(mark)])
  })

  test("lists the tools that a turn was denied", async () => {
    const { json } = await worker.run("send", scripted(box, shell("touch denied", { approval: true })), "--wait")
    expect(json.reply.denials).toHaveLength(1)
    expect(JSON.stringify(json.reply.denials[0].input)).toContain("touch denied")
    expect(existsSync(`${box.project}/denied`)).toBe(false)
  })

  test("reports a failed turn with exit 1 and lastError, until a turn succeeds", async () => {
    const { code, json } = await worker.run("send", scripted(box, fail(500)), "--wait")
    expect(code).toBe(1)
    expect(json).toMatchObject({
      reply: { outcome: "failed" },
      worker: { state: "idle", lastError: expect.any(String) },
    })
    expect((await worker.act("send", "better now?", "--wait")).lastError).toBeNull()
  })

  test("can be interrupted, and then goes on in the same session", async () => {
    const { prompt } = await worker.holdTurn([remark("Starting.")])
    expect((await worker.act("interrupt")).state).toBe("idle")
    const next = unique("next")
    expect(await worker.reply(next)).toBe(defaultReply(next))
    expect((await box.model.request(next)).sessionId).toBe((await box.model.request(prompt)).sessionId)
  })

  test("has its turn cut off when the agent alone is killed, as by the kernel for its memory", async () => {
    await worker.holdTurn()
    const { stdout } = await box.run("ps", "-o", "pid=,args=", "-p", box.processes().join())
    process.kill(parseInt(new RegExp(String.raw`^ *\d+ \S*/${agent}(\.exe)? `, "m").exec(stdout)![0]), "SIGKILL")
    expect(await worker.until("stopped")).toMatchObject({ cutOff: true })
    await worker.act("resume")
    expect(await worker.reply("back again")).toBe(defaultReply("back again"))
  })

  test("stays busy while its agent outlives a killed shell, and gets the reply", async () => {
    const { release } = await worker.holdTurn([], [say("Still here.")])
    const { stdout } = await box.run("ps", "-ww", "-o", "pid=,args=", "-p", box.processes().join())
    const wrapper = parseInt(/^ *\d+ \/bin\/sh -c trap /m.exec(stdout)![0])
    process.kill(wrapper, "SIGKILL")
    await eventually(() => !box.processes().includes(wrapper))
    const { id, state } = await worker.status()
    release()
    expect([state, (await worker.run("wait")).json.replies[id].text]).toEqual(["busy", "Still here."])
  })

  test("has no screen, and says so", async () => {
    expect(await worker.run("screen")).toMatchObject({ code: 1, stderr: expect.stringContaining("muster show") })
  })
})

test("a worker is headless by default where tmux isn't installed", async () => {
  const bare = await testSandbox()
  for (const program of ["git", "sh", "ps"]) symlinkSync(`${folderOf(program)}/${program}`, `${bare.bin}/${program}`)
  const { json } = succeeded(await bare.with({ env: { PATH: bare.bin } }).muster("spawn", "hello", "--wait", "--json"))
  expect(json).toMatchObject({ worker: { mode: "headless" }, reply: { text: "Reply to: hello" } })
})

test.each(AGENTS)("--skip-permissions lets %s write outside its folder unasked", async (agent) => {
  const user = await testSandbox({ unprivileged: true })
  const prompt = scripted(user, shell(`touch ${user.home}/outside`))
  const { json } = succeeded(
    await user.muster("spawn", prompt, "--agent", agent, "--headless", "--skip-permissions", "--wait", "--json"),
  )
  expect(json.reply.denials).toEqual([])
  expect(existsSync(`${user.home}/outside`)).toBe(true)
})

test("closing a worker ends its runner too, however slow that is to notice", async () => {
  const box = await testSandbox()
  const worker = await spawnWorker(box, "codex", "--headless")
  await worker.holdTurn()
  await worker.act("send", "Afterwards")
  const { stdout } = await box.run("ps", "-o", "pid=,args=", "-p", box.processes().join())
  process.kill(Number(/(\d+) .*runner\.js/.exec(stdout)![1]), "SIGSTOP")
  await worker.act("close", "--force")
  expect(box.processes()).toEqual([])
})
