import { afterAll, expect, test } from "vitest"
import { BACKGROUND_NOTICE, defaultReply, fail, remark, say, shell, startScriptedModel } from "./index.ts"

const model = await startScriptedModel()
afterAll(model.close)

const user = (content: unknown) => ({ role: "user", content })
const post = (...messages: Array<object>): Promise<Response> =>
  fetch(`${model.url}/v1/messages?beta=true`, {
    method: "POST",
    body: JSON.stringify({ model: "any", tools: [{ name: "Bash" }], messages }),
  })

test("the default reply cuts a long prompt between characters", () => {
  expect(defaultReply("😀".repeat(300))).toBe(`Reply to: ${"😀".repeat(200)}`)
})

test("a prompt is found behind reminders and inside a paste, and can be awaited before it comes", async () => {
  const awaited = model.request("pasted")
  const texts = [
    '\n<pasted_content id="12">\npasted\n</pasted_content id="12">\n',
    "<system-reminder>mind</system-reminder>",
  ]
  await post(user(texts.map((text) => ({ type: "text", text }))))
  expect(await awaited).toMatchObject({
    prompt: "pasted",
    history: ["pasted"],
    system: expect.stringContaining("mind"),
  })
})

test("the latest script that matches wins", async () => {
  model.on("twice", [say("older")])
  model.on(/^twice$/, [say("newer")])
  expect(await (await post(user("twice"))).text()).toContain('"text":"newer"')
})

test("a turn that the agent starts by itself doesn't replay the last prompt's script", async () => {
  model.on("deploy", [shell("./deploy")])
  const woken = await post(user("deploy"), { role: "assistant", content: "Done." }, user("<system-reminder>It ended."))
  expect(await woken.text()).toContain(defaultReply(BACKGROUND_NOTICE))
})

test("a failure after output cuts the stream short", async () => {
  model.on("cut", [remark("So far"), fail(500)])
  const stream = await (await post(user("cut"))).text()
  expect(stream).toContain("So far")
  expect(stream).not.toContain("message_stop")
})

test("a script that throws fails its turn with the reason", async () => {
  model.on("faulty", () => JSON.parse("{"))
  const response = await post(user("faulty"))
  expect([response.status, await response.text()]).toEqual([500, expect.stringContaining("SyntaxError")])
})
