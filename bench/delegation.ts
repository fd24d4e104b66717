// One task through a swarm's connection, against the same turn run by hand with the same arguments and MCP config.
import { readFileSync } from "node:fs"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Gate, hold, sandbox } from "../e2e/support/index.ts"
import { runOf, writeSwarm } from "../e2e/support/swarms.ts"
import { median, report } from "./support/index.ts"

const ROUNDS = 11

const box = await sandbox()
try {
  // Main's turn is held, which keeps the run alive while this script plays main's part.
  const gate = new Gate()
  box.model.on("Hold on", [hold(gate)])
  box.startMuster("swarm", writeSwarm(box, "bench", { lead: { connections: "aide" }, aide: {} }), "-p", "Hold on")
  await gate.reached
  const { folder } = await runOf(box, "bench")
  const { command, args, env } = JSON.parse(readFileSync(`${folder}/lead.mcp.json`, "utf8")).mcpServers.aide
  const client = new Client({ name: "bench", version: "0" })
  await client.connect(new StdioClientTransport({ command, args, env: { ...box.env, ...env }, cwd: box.project }))

  const delegate = async (): Promise<void> => {
    const result = await client.callTool({ name: "task", arguments: { prompt: "Hello" } })
    if (result.isError) throw new Error(JSON.stringify(result))
  }
  let resume: ReadonlyArray<string> = []
  const byHand = async (): Promise<void> => {
    const flags = "-p --output-format json --model sonnet --permission-mode manual --system-prompt-snapshot off"
    const permissions = ["--permission-prompt-tool", "mcp__permissions__check_permission"]
    const argv = ["claude", ...flags.split(" "), ...permissions, ...resume, "--mcp-config", `${folder}/aide.mcp.json`]
    const { json } = await box.with({ input: "Hello" }).run(...argv)
    if (json.is_error) throw new Error(json.result)
    resume = ["--resume", json.session_id]
  }
  const time = async (work: () => Promise<void>): Promise<number> => {
    const started = performance.now()
    await work()
    return performance.now() - started
  }

  const [delegated, direct]: [Array<number>, Array<number>] = [[], []]
  for (let round = 0; round < ROUNDS; round++) {
    direct.push(await time(byHand))
    delegated.push(await time(delegate))
  }
  await client.close()
  report("claude -p by hand", median(direct), "ms")
  report("a delegation", median(delegated), "ms")
  report("the first delegation, which makes the worker", delegated[0] ?? NaN, "ms")
  report("a delegation against claude -p", median(delegated) / median(direct), "×", { atMost: 1.5 })
} finally {
  await box.dispose()
}
