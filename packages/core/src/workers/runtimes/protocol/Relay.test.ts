import { describe, expect, test } from "vitest"
import { LINGER_MS, POLITE_MS, Relay } from "./Relay.ts"

/** A relay whose agent is played by the test. */
const start = (job = {}) => {
  const seen = { written: [], stops: [], status: undefined }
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
      ...job,
    },
    { phase: "new", heard: [] },
    {
      write: (line) => seen.written.push(JSON.parse(line)),
      save: (status) => (seen.status = status),
      create: () => "",
      append: () => {},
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
  return {
    relay,
    seen,
    say,
    last: () => seen.written.at(-1),
    result: (result) => say({ id: seen.written.findLast(({ method, id }) => method && id).id, result }),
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

const inTurn = ({ loadSession = true, ...job } = {}) => {
  const agent = start(job)
  agent.prompt("go")
  agent.result({ protocolVersion: 1, agentCapabilities: { loadSession } })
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
    const { prompt, result, last } = start({ model: "big" })
    prompt("go")
    result({ protocolVersion: 1 })
    result({ sessionId: "s", configOptions: [{ id: "brain", category: "model" }] })
    expect(last()).toMatchObject({ method: "session/set_config_option", params: { configId: "brain", value: "big" } })
    result({})
    expect(last().method).toBe("session/prompt")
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
