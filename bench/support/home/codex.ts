import { Log, promptText, type World } from "./log.ts"

const tokens = (input: number, cached: number, output: number): object => ({
  input_tokens: input,
  cached_input_tokens: cached,
  output_tokens: output,
  reasoning_output_tokens: 0,
  total_tokens: input + output,
})

/** Writes a rollout of about `budget` bytes, and gives its path. */
export function writeCodex(world: World, cwd: string, start: number, budget: number): string {
  const { dice, home } = world
  const id = dice.uuid()
  const timestamp = new Date(start).toISOString()
  const folder = dice.chance(0.05) ? "archived_sessions" : `sessions/${timestamp.slice(0, 10).replaceAll("-", "/")}`
  const path = `${home}/.codex/${folder}/rollout-${timestamp.slice(0, 19).replaceAll(":", "-")}-${id}.jsonl`
  const log = new Log(world, path, start)
  const cli_version = dice.pick(["0.77.0", "0.118.0", "0.130.0", "0.135.0", "0.147.0"])
  const isPaginated = cli_version === "0.147.0"
  let ordinal = 0

  const add = (type: string, payload: object): void =>
    log.add({ timestamp: log.tick(), ordinal: isPaginated ? ordinal++ : undefined, type, payload })
  const item = (payload: object): void => add("response_item", payload)
  const event = (payload: object): void => add("event_msg", payload)
  const message = (role: string, ...texts: Array<string>): void => {
    const type = role === "assistant" ? "output_text" : "input_text"
    item({ type: "message", role, content: texts.map((text) => ({ type, text })) })
  }
  /** Each message is written twice: as the model's input or output, and as an event. */
  const echo = (classicType: string, type: string, text: string): void =>
    event(
      isPaginated
        ? { type: "item_completed", thread_id: id, item: { type, id: dice.uuid(), content: [{ type: "text", text }] } }
        : { type: classicType, message: text },
    )

  const total = { input: 0, cached: 0, output: 0 }
  let context = dice.int(9000, 25_000)
  let info: object | null = null
  const count = (): void =>
    event({ type: "token_count", info, rate_limits: { primary: { used_percent: dice.int(0, 99) } } })
  const spend = (): void => {
    if (dice.chance(0.75)) count()
    const [input, output] = [context + dice.skewed(1200, 1, 30_000), dice.skewed(200, 1, 8000)]
    const total_token_usage = tokens((total.input += input), (total.cached += context), (total.output += output))
    info = { total_token_usage, last_token_usage: tokens(input, context, output), model_context_window: 258_400 }
    context = context > 230_000 ? 20_000 : input
    world.tokens += input + output
    count()
  }

  const useTool = (): void => {
    const call_id = `call_${dice.hex(24)}`
    if (dice.chance(0.6)) {
      const summary = dice.chance(0.75) ? [{ type: "summary_text", text: dice.prose(80) }] : []
      item({ type: "reasoning", summary, content: null, encrypted_content: dice.blob(dice.skewed(1400, 0.6, 20_000)) })
    }
    if (dice.chance(0.11)) {
      item({ type: "custom_tool_call", call_id, name: "apply_patch", input: dice.code(dice.skewed(1500, 1, 30_000)) })
      item({ type: "custom_tool_call_output", call_id, output: "Success." })
    } else {
      item({ type: "function_call", name: "exec_command", arguments: JSON.stringify({ cmd: dice.code(90) }), call_id })
      item({ type: "function_call_output", call_id, output: dice.code(dice.skewed(1100, 1.3, 40_000)) })
    }
    spend()
  }

  const base_instructions = cli_version === "0.77.0" ? undefined : { text: dice.prose(dice.int(15_000, 22_000)) }
  const origin = { originator: "codex-tui", cli_version, source: "cli", model_provider: "openai" }
  add("session_meta", { id, timestamp, cwd, ...origin, base_instructions, git: { branch: "main" } })
  message("developer", `<permissions instructions>\n${dice.prose(2500)}\n</permissions instructions>`)
  message(
    "user",
    `# AGENTS.md instructions for ${cwd}\n\n<INSTRUCTIONS>\n${dice.prose(2000)}\n</INSTRUCTIONS>`,
    `<environment_context>\n  <cwd>${cwd}</cwd>\n  <shell>zsh</shell>\n</environment_context>`,
  )
  for (let turn = 0; turn === 0 || log.bytes < budget; turn++) {
    const [turn_id, prompt] = [dice.uuid(), promptText(world, turn === 0)]
    event({ type: "task_started", turn_id })
    add("turn_context", { turn_id, cwd, approval_policy: "on-request", model: "gpt-5.2-codex" })
    message("user", prompt)
    echo("user_message", "UserMessage", prompt)
    for (let steps = dice.skewed(6, 0.9, 60); steps > 0 && log.bytes < budget; steps--) useTool()
    const answer = dice.prose(dice.skewed(500, 0.8, 6000))
    echo("agent_message", "AgentMessage", answer)
    message("assistant", answer)
    spend()
    event({ type: "task_complete", turn_id, last_agent_message: answer })
  }
  log.close()
  return path
}
