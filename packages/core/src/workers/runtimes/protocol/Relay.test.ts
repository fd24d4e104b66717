import { describe, expect, test } from "vitest"
import { acpMeter } from "../../../agents/acp/meter.ts"
import { LINGER_MS, POLITE_MS, Relay } from "./Relay.ts"

/** A relay whose agent is played by the test. */
const start = (job = {}) => {
  const seen = { written: [], stops: [], noted: [], status: undefined }
  let [now, timers] = [0, []]
  const relay = new Relay(
    {
      argv: [],
      cwd: "/shop",
      wire: "acp",
      agent: "toy",
      label: "Toy",
      resume: null,
      permissions: "ask",
      startSeconds: 15,
      nonce: "n",
      transcripts: { folder: "/sessions", path: null },
      ...job,
    },
    { phase: "new", heard: [] },
    {
      write: (line) => seen.written.push(JSON.parse(line)),
      save: (status) => (seen.status = status),
      create: () => "/sessions/s.jsonl",
      append: (_, line) => seen.noted.push(JSON.parse(line)),
      stop: (gently) => seen.stops.push(gently ? "gently" : "at once"),
      now: () => now,
      after: (ms, then) => {
        const timer = { at: now + ms, then }
        timers.push(timer)
        return () => (timers = timers.filter((other) => other !== timer))
      },
    },
  )
  const say = (record) => relay.receive(JSON.stringify(record))
  const lastCall = () => seen.written.findLast(({ method, id }) => /^[a-z]/.test(method ?? "") && id)
  return {
    relay,
    seen,
    say,
    last: () => seen.written.at(-1),
    result: (result) => say({ id: lastCall().id, result }),
    error: (error) => say({ id: lastCall().id, error }),
    lastCall,
    update: (sessionUpdate, more) =>
      say({ method: "session/update", params: { sessionId: "s", update: { sessionUpdate, ...more } } }),
    prompt: (text) => relay.take({ kind: "prompt", message: { id: "m1", text } }),
    decide: (decision, request = seen.status.asked.id) => relay.take({ kind: "answer", request, decision }),
    pass: (ms) => {
      now += ms
      const due = timers.filter(({ at }) => at <= now)
      timers = timers.filter(({ at }) => at > now)
      for (const { then } of due) then()
    },
  }
}

const inTurn = ({ loadSession = true, text = "go", agentInfo = {}, ...job } = {}) => {
  const agent = start(job)
  agent.prompt(text)
  agent.result({ protocolVersion: 1, agentCapabilities: { loadSession }, agentInfo })
  agent.result({ sessionId: "s" })
  const ask = (id, ...kinds) => {
    const options = kinds.map((kind, at) => ({ optionId: `o${at}`, kind, name: `Option ${at}` }))
    agent.say({
      id,
      method: "session/request_permission",
      params: { toolCall: { toolCallId: id, title: id }, options },
    })
  }
  return { ...agent, ask }
}

describe("over ACP", () => {
  test("requests that are open at once come one by one, and an answer to an earlier one does nothing", () => {
    const { ask, decide, seen, last } = inTurn()
    ask("a", "allow_always", "allow_once")
    ask("b", "allow_once")
    const first = seen.status.asked.id
    decide({ kind: "approve" })
    decide({ kind: "approve" }, first)
    expect(last()).toMatchObject({ id: "a", result: { outcome: { optionId: "o1" } } })
    expect(seen.status.asked.request.input).toEqual({ title: "b" })
  })

  test("an option that lasts is never chosen for a person, nor one of several by its place", () => {
    const { ask, decide, seen } = inTurn()
    ask("a", "allow_once", "allow_once")
    expect(seen.status.asked.request).toMatchObject({ approves: false, options: ["Option 0", "Option 1"] })
    decide({ kind: "choose", indexes: [1] })
    ask("b", "allow_always", "reject_always")
    expect(seen.status.asked.request.approves).toBe(false)
    decide({ kind: "deny" })
    expect(seen.written.slice(-3)).toMatchObject([
      { id: "a", result: { outcome: { optionId: "o1" } } },
      { id: "b", result: { outcome: { outcome: "cancelled" } } },
      { method: "session/cancel" },
    ])
  })

  test("a method that muster lacks gets an error, and a stray line is skipped", () => {
    const { relay, say, last, seen } = inTurn()
    relay.receive("Loaded cached credentials.")
    say({ id: 7, method: "fs/read_text_file", params: {} })
    expect([last().id, last().error.code, seen.stops]).toEqual([7, -32601, []])
  })

  test("an agent that ignores an interrupt is ended, and the turn is interrupted, not cut off", () => {
    const { relay, pass, seen } = inTurn()
    relay.take({ kind: "interrupt", turn: "an earlier one" })
    pass(POLITE_MS)
    expect(seen.stops).toEqual([])
    relay.take({ kind: "interrupt", turn: "m1" })
    pass(POLITE_MS)
    relay.exited("was ended by SIGKILL", "")
    expect([seen.stops, seen.status.turn.reply.outcome, seen.status.failure]).toEqual([
      ["at once"],
      "interrupted",
      undefined,
    ])
  })

  test.each([
    [true, ["gently"]],
    [false, []],
  ])("with loadSession %s, an idle agent is ended: %j", (loadSession, stops) => {
    const { result, pass, seen, prompt } = inTurn({ loadSession })
    pass(10 * LINGER_MS)
    result({ stopReason: "max_tokens" })
    expect(seen.status.turn.reply).toMatchObject({ outcome: "failed", text: expect.stringContaining("max_tokens") })
    pass(LINGER_MS)
    expect([seen.stops, prompt("more")]).toEqual([stops, !loadSession])
  })

  test("a model is chosen through the session's options, before the prompt goes", () => {
    const { prompt, result, last, lastCall } = start({ model: "big" })
    prompt("go")
    result({ protocolVersion: 1 })
    result({ sessionId: "s", configOptions: [{ id: "brain", category: "model" }] })
    expect(last()).toMatchObject({ method: "session/set_config_option", params: { configId: "brain", value: "big" } })
    result({})
    expect(lastCall().method).toBe("session/prompt")
  })

  test.each([
    ["an answer to the request behind it", ({ say, last }) => say({ id: last().id, error: { code: -32601 } })],
    ["its first words", ({ update }) => update("agent_message_chunk", { content: { text: "Hm" } })],
    ["a request", ({ ask }) => ask("a", "allow_once")],
    ["an error", ({ error }) => error({ code: 500, message: "No" })],
  ])("a message is recorded only once the agent shows that it has it, as by %s", (_, show) => {
    const agent = inTurn()
    agent.update("available_commands_update", { availableCommands: [] })
    expect([agent.seen.status.heard, agent.seen.noted]).toEqual([[], []])
    show(agent)
    expect([agent.seen.status.heard, agent.seen.noted[1].text]).toEqual([[["m1", "m1"]], "go"])
  })

  test("a message that is cancelled while it waits for the agent's commands is neither sent nor recorded", () => {
    const { relay, pass, seen, lastCall } = inTurn({ text: "/etc is full" })
    relay.take({ kind: "interrupt", turn: "m1" })
    pass(1000)
    expect([lastCall().method, seen.status.heard, seen.status.turn.reply.outcome]).toEqual([
      "session/new",
      [],
      "interrupted",
    ])
  })

  test("the reply is the turn's last message", () => {
    const { update, result, seen } = inTurn()
    for (const [messageId, text] of [
      ["1", "First."],
      ["2", "Do"],
      [null, "ne."],
    ])
      update("agent_message_chunk", { messageId, content: { text } })
    result({ stopReason: "end_turn" })
    expect(seen.status.turn.reply.text).toBe("Done.")
  })

  const UPDATES = {
    says: ["agent_message_chunk", { content: { text: "Hi" } }],
    counts: ["usage_update", { used: 9 }],
    retries: ["agent_thought_chunk", { content: { text: "Retrying" }, _meta: { retry: true } }],
    calls: ["tool_call", { toolCallId: "c" }],
  }

  test.each([
    ["says counts", { outcome: "completed" }],
    ["says", { outcome: "completed" }],
    ["says retries says counts", { outcome: "completed", text: "Hi" }],
    ["says counts calls counts", { outcome: "completed" }],
    ["says retries says", { outcome: "failed", cause: "passing" }],
    ["counts calls says", { outcome: "failed", cause: "passing" }],
    ["counts", { outcome: "failed", cause: "other" }],
    ["says counts calls counts retries counts", { outcome: "failed", cause: "other" }],
  ])("Gemini CLI's end_turn after it %s is %j", (story, reply) => {
    const { update, result, seen } = inTurn({ agentInfo: { name: "gemini-cli" } })
    for (const word of story.split(" ")) update(...UPDATES[word])
    result({ stopReason: "end_turn" })
    expect(seen.status.turn.reply).toMatchObject(reply)
  })

  const refused = (...authMethods) => {
    const agent = start()
    agent.result({ protocolVersion: 1, authMethods })
    agent.error({ code: -32000, message: "Authentication required" })
    return agent
  }

  test("an agent that wants a login is asked for its only one, once", () => {
    const { last, result, error, seen } = refused({ id: "key" })
    expect(last()).toMatchObject({ method: "authenticate", params: { methodId: "key" } })
    result({})
    expect([last().method, seen.stops]).toEqual(["session/new", []])
    error({ code: -32000, message: "Authentication required" })
    expect(seen.stops).toEqual(["at once"])
  })

  test.each([
    [[{ id: "browser" }, { id: "key" }], "session/new"],
    [[{ id: "login", type: "terminal" }], "session/new"],
    [[{ id: "browser" }], "authenticate"],
  ])("a login that takes a person's choice or hand is left to them: %j", (methods, lastMethod) => {
    const { relay, last, pass, seen } = refused(...methods)
    pass(10_000)
    relay.exited("was ended", "")
    expect([last().method, seen.status.failure]).toEqual([lastMethod, expect.stringContaining("wants a login")])
  })

  test("the tokens and the cost that an agent reports are counted", () => {
    const { update, result, prompt, seen } = inTurn()
    const usage = { inputTokens: 100, cachedReadTokens: 60, outputTokens: 20, thoughtTokens: 5, totalTokens: 120 }
    const model_usage = [{ model: "big", token_count: { input_tokens: 100, output_tokens: 20 } }]
    result({ stopReason: "end_turn", usage, _meta: { quota: { model_usage } } })
    prompt("more")
    update("usage_update", { used: 5, cost: { amount: 9, currency: "credits" } })
    update("usage_update", { used: 5, cost: { amount: 0.5, currency: "USD" } })
    result({ stopReason: "end_turn", usage: { ...usage, totalTokens: 185 } })
    prompt("and more")
    update("agent_message_chunk", { _meta: { usage } })
    result({ stopReason: "end_turn", usage })
    const memory = {}
    expect(seen.noted.flatMap((record) => acpMeter("toy", true).read(record, memory))).toMatchObject([
      { model: "big", input: 40, cacheRead: 60, output: 25 },
      { model: "toy", kind: "cost", usd: 0.5 },
      { model: "toy", input: 100, cacheRead: 60, output: 25 },
      { model: "toy", input: 40, cacheRead: 60, output: 25 },
    ])
  })

  test("chatter doesn't put off the limit for starting", () => {
    const { say, pass, seen } = start()
    for (let seconds = 0; seconds < 15; seconds++) {
      say({ method: "log", params: {} })
      pass(1000)
    }
    expect(seen.stops).toEqual(["at once"])
  })
})

describe("over stream-json", () => {
  const started = () => {
    const agent = start({ wire: "stream-json" })
    agent.prompt("go")
    agent.say({ type: "system", subtype: "init", session_id: "s" })
    return agent
  }

  test("an interrupt that comes before the agent has started is insisted on", () => {
    const { relay, prompt, say, pass, seen } = start({ wire: "stream-json" })
    prompt("go")
    relay.take({ kind: "interrupt", turn: "m1" })
    say({ type: "system", subtype: "init", session_id: "s" })
    pass(POLITE_MS)
    expect(seen.stops).toEqual(["at once"])
  })

  test("the questions of one call are asked in turn, and answered together", () => {
    const { say, decide, last } = started()
    const options = ["A", "B"].map((label) => ({ label }))
    const input = {
      questions: [
        { question: "One?", options, multiSelect: true },
        { question: "Two?", options },
      ],
    }
    say({
      type: "control_request",
      request_id: "r",
      request: { subtype: "can_use_tool", tool_name: "AskUserQuestion", input },
    })
    decide({ kind: "choose", indexes: [0, 1] })
    decide({ kind: "write", words: "neither" })
    expect(last().response.response.updatedInput.answers).toEqual({ "One?": "A, B", "Two?": "neither" })
  })

  test("a message that came too late for a turn is waited for, even if it is never echoed", () => {
    const { relay, say, seen } = started()
    relay.take({ kind: "steer", turn: "m1", message: { id: "m2", text: "and this" } })
    say({ type: "result", is_error: true, result: "first" })
    expect(seen.stops).toEqual([])
    say({ type: "system", subtype: "init", session_id: "s" })
    say({ type: "result", result: "second" })
    relay.exited("exited with code 0", "")
    expect(seen.status).toMatchObject({
      heard: [
        ["m1", "m1"],
        ["m2", "m1"],
      ],
      turn: { reply: { text: "second" } },
    })
  })
})
