import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { once } from "node:events"
import { join } from "node:path"
import { createInterface } from "node:readline"
import type { Sandbox } from "./sandbox.ts"

export const TRANSPORTS = ["stdio", "http"] as const

export interface McpSession {
  readonly client: Client
  /** The server's process. */
  readonly pid: number
  /** A tool's result, parsed from its text. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests pick keys out of JSON
  readonly call: (tool: string, args?: Record<string, unknown>) => Promise<any>
}

const CALL_TIMEOUT_MS = 170_000

/** Starts `muster mcp` in the sandbox, which ends it when disposed of, and connects the official client. */
export async function connectMcp(box: Sandbox, via: (typeof TRANSPORTS)[number] = "stdio"): Promise<McpSession> {
  const client = new Client({ name: "tests", version: "0" })
  let pid: number | null | undefined
  if (via === "stdio") {
    const command = join(box.bin, "muster")
    const transport = new StdioClientTransport({ command, args: ["mcp"], env: box.env, cwd: box.project })
    await client.connect(transport)
    pid = transport.pid
  } else {
    const { child } = box.startMuster("mcp", "--http", "--port", "0", "--json")
    const [line] = await once(createInterface(child.stdout), "line")
    const { url, token } = JSON.parse(line)
    const requestInit = { headers: { authorization: `Bearer ${token}` } }
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }))
    pid = child.pid
  }
  if (typeof pid !== "number") throw new Error("The MCP server has no process.")
  return {
    client,
    pid,
    call: async (name, args = {}) => {
      const { content } = await client.callTool({ name, arguments: args }, { timeout: CALL_TIMEOUT_MS })
      return JSON.parse(content.map((block) => (block.type === "text" ? block.text : "")).join(""))
    },
  }
}
