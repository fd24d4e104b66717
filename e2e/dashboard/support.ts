import { randomUUID } from "node:crypto"
import { appendFileSync } from "node:fs"
import { join } from "node:path"
import { type Browser, chromium } from "playwright-core"
import { eventually, type Running, type Sandbox } from "../support/index.ts"
import { folderOf } from "../support/sandbox.ts"

export interface Dashboard {
  /** The printed link, with the token in its fragment. */
  readonly url: string
  readonly origin: string
  readonly token: string
  readonly server: Running
}

export async function serve(box: Sandbox, port = "0", ...args: Array<string>): Promise<Dashboard> {
  const server = box.startMuster("serve", "--port", port, "--no-open", "--json", ...args)
  await eventually(() => server.stdout().endsWith("\n") || server.child.exitCode !== null)
  if (server.child.exitCode !== null) throw new Error(`serve exited: ${server.stderr()}`)
  const { url, token } = JSON.parse(server.stdout())
  return { url, token, server, origin: new URL(url).origin }
}

export function launchBrowser(box: Sandbox): Promise<Browser> {
  const folder = folderOf("chromium")
  if (folder === undefined) throw new Error("Install Chromium, so that `chromium` is on the PATH.")
  const executablePath = join(folder, "chromium")
  // A home of its own keeps it apart from the sandbox's processes.
  return chromium.launch({ executablePath, env: { HOME: join(box.root, "tmp"), PATH: "/usr/bin:/bin" } })
}

export interface WrittenSession {
  readonly id: string
  readonly path: string
  /** Appends a prompt and a reply for each text, in one write. */
  readonly reply: (...texts: Array<string>) => void
}

/** A Claude Code transcript that no agent wrote: for lengths and timings that would take a real one too long. */
export function writeSession(box: Sandbox, title: string): WrittenSession {
  const id = randomUUID()
  const path = box.write(join(box.home, ".claude/projects", box.project.replace(/\W/g, "-"), `${id}.jsonl`), "")
  let [turns, parentUuid]: [number, string | null] = [0, null]
  const line = (type: string, message: object): string => {
    const entry = { type, parentUuid, uuid: randomUUID(), sessionId: id, cwd: box.project, message }
    parentUuid = entry.uuid
    return `${JSON.stringify({ ...entry, timestamp: new Date().toISOString() })}\n`
  }
  const turn = (text: string): string =>
    line("user", { role: "user", content: turns++ === 0 ? title : `Prompt ${turns}` }) +
    line("assistant", {
      id: `msg_${id}_${turns}`,
      role: "assistant",
      content: [{ type: "text", text }],
      stop_reason: "end_turn",
    })
  return { id, path, reply: (...texts) => appendFileSync(path, texts.map(turn).join("")) }
}
