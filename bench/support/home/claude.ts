import { Log, promptText, type World } from "./log.ts"

const VERSIONS = ["1.0.98", "2.0.55", "2.1.39", "2.1.119", "2.1.143", "2.1.165"]

interface Variant {
  readonly version?: string
  /** The id of the session whose subagent this is. */
  readonly parent?: string
}

/** Writes a session or a subagent of about `budget` bytes, and gives its path. */
export function writeClaude(world: World, cwd: string, start: number, budget: number, variant: Variant = {}): string {
  const { dice, home } = world
  const { parent, version = dice.pick(VERSIONS) } = variant
  const sessionId = parent ?? dice.uuid()
  const isModern = version.startsWith("2.1")
  const agentId = parent && `a${dice.hex(16)}`
  const name = parent ? `${sessionId}/subagents/agent-${agentId}` : sessionId
  const path = `${home}/.claude/projects/${cwd.replace(/[^a-zA-Z0-9]/g, "-")}/${name}.jsonl`
  const log = new Log(world, path, start)
  const model = dice.pick(["claude-sonnet-4-5-20250929", "claude-opus-4-5-20251101"])
  const bytesBefore = world.bytes
  const room = (): number => budget - log.bytes - (world.bytes - bytesBefore)
  let parentUuid: string | null = null
  let context = dice.int(12_000, 20_000)

  const chain = (fields: object): void => {
    const uuid = dice.uuid()
    const where = { userType: "external", cwd, sessionId, version, gitBranch: "main", agentId }
    log.add({ parentUuid, isSidechain: Boolean(parent), ...fields, uuid, timestamp: log.tick(), ...where })
    parentUuid = uuid
  }
  const user = (content: unknown, more?: object): void =>
    chain({ type: "user", message: { role: "user", content }, ...more })

  /** One line for each block. Earlier lines may hold a partial output count. */
  const respond = (blocks: ReadonlyArray<object>, stop: string): void => {
    const [input, output, written] = [dice.int(1, 60), dice.skewed(160, 1, 8000) + 10, dice.skewed(900, 1.2, 30_000)]
    const [id, requestId, isPartial] = [`msg_01${dice.hex(22)}`, `req_011${dice.hex(21)}`, dice.chance(0.43)]
    for (const block of blocks) {
      const isLast = block === blocks.at(-1)
      const usage = {
        input_tokens: input,
        cache_creation_input_tokens: written,
        cache_read_input_tokens: context,
        cache_creation: { ephemeral_5m_input_tokens: written, ephemeral_1h_input_tokens: 0 },
        output_tokens: isPartial && !isLast ? 3 : output,
        service_tier: "standard",
      }
      const stop_reason = isLast ? stop : null
      const message = { model, id, type: "message", role: "assistant", content: [block], stop_reason, usage }
      chain({ message, requestId, type: "assistant" })
    }
    world.tokens += input + output + written + context
    context += written
  }

  const prompt = (isFirst: boolean): void => {
    if (!version.startsWith("1.")) {
      const snapshot = { messageId: dice.uuid(), trackedFileBackups: {}, timestamp: log.tick() }
      log.add({ type: "file-history-snapshot", messageId: snapshot.messageId, snapshot, isSnapshotUpdate: false })
    }
    if (dice.chance(0.1)) user("<local-command-caveat>Local output follows.</local-command-caveat>", { isMeta: true })
    const block = { type: "text", text: promptText(world, isFirst) }
    if (room() > 600_000 && dice.chance(0.03)) {
      const source = { type: "base64", media_type: "image/png", data: dice.blob(dice.int(100_000, 600_000)) }
      user([{ type: "image", source }, block])
    } else user(dice.chance(0.12) ? [block] : block.text)
    if (!isModern || !isFirst) return
    chain({ type: "attachment", attachment: { type: "skill_listing", content: dice.prose(3000) } })
    log.add({ type: "ai-title", aiTitle: dice.prose(36), sessionId })
  }

  const useTool = (): void => {
    const [id, name] = [`toolu_01${dice.hex(22)}`, dice.pick(["Bash", "Read", "Read", "Edit", "Grep"])]
    const blocks: Array<object> = []
    if (dice.chance(0.2)) {
      blocks.push({ type: "thinking", thinking: dice.prose(dice.skewed(400, 0.8, 6000)), signature: dice.blob(600) })
    }
    if (dice.chance(0.55)) blocks.push({ type: "text", text: dice.prose(dice.skewed(120, 0.8, 3000)) })
    const input = {
      ...(name === "Bash" ? { command: dice.code(80) } : { file_path: `${cwd}/src/${dice.word()}.ts` }),
      ...(name === "Edit" && { old_string: dice.code(300), new_string: dice.code(450) }),
    }
    respond([...blocks, { type: "tool_use", id, name, input }], "tool_use")
    if (version === "2.1.39") chain({ type: "progress", data: { type: "hook_progress" }, toolUseID: id })
    const stdout = dice.code(dice.skewed(700, 1.4, 60_000))
    user([{ tool_use_id: id, type: "tool_result", content: stdout }], { toolUseResult: { stdout } })
  }

  if (!parent && isModern) log.add({ type: "permission-mode", permissionMode: "default", sessionId })
  else if (!parent && dice.chance(0.5)) log.add({ type: "summary", summary: dice.prose(40), leafUuid: dice.uuid() })
  for (let turn = 0; turn === 0 || (!parent && room() > 0); turn++) {
    if (parent) user(dice.prose(900))
    else prompt(turn === 0)
    for (let steps = parent ? Infinity : dice.skewed(7, 0.9, 60); steps > 0 && room() > 0; steps--) useTool()
    respond([{ type: "text", text: dice.prose(dice.skewed(500, 0.8, 6000)) }], "end_turn")
    if (!parent && isModern) chain({ type: "system", subtype: "turn_duration", durationMs: dice.int(2000, 200_000) })
    if (!parent && isModern && room() > 150_000 && dice.chance(0.1)) {
      writeClaude(world, cwd, log.now, dice.skewed(50_000, 0.7, 150_000), { parent: sessionId, version })
    }
    if (context > 165_000) {
      chain({ type: "system", subtype: "compact_boundary", compactMetadata: { trigger: "auto", preTokens: context } })
      user(dice.prose(6000), { isCompactSummary: true, isVisibleInTranscriptOnly: true })
      context = 20_000
    }
  }
  log.close()
  return path
}
