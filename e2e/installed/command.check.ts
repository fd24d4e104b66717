import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { describe, expect, it } from "vitest"
import { say, shell } from "../support/index.ts"
import { connectMcp } from "../support/mcp.ts"
import { sharedSandbox } from "../support/suite.ts"
import { relay, task, writeSwarm } from "../support/swarms.ts"
import { COMMANDS } from "./installs.ts"

describe.each(Object.entries(COMMANDS))("installed from %s", async (_, muster) => {
  const box = await sharedSandbox({ muster })

  it("runs a worker over MCP, with its hooks, and finds its words and tokens afterwards", async () => {
    box.model.on("make it", [shell("touch made", { approval: true }), say("Made the zanzibar")])
    const { call, client } = await connectMcp(box)
    const { sessions } = await call("spawn_workers", {
      workers: [{ project_path: ".", name: "Ada", prompt: "make it" }],
    })
    const wait = () => call("wait_idle_workers", { session_ids: ["Ada"] })
    expect((await wait()).waiting_for.Ada).toMatchObject({ kind: "permission" })
    expect((await box.muster("approve", "Ada")).code).toBe(0)
    expect((await wait()).replies.Ada.text).toBe("Made the zanzibar")
    const hooked = readFileSync(`${box.musterHome}/workers/${sessions.Ada.session_id}/sessions.jsonl`, "utf8")
    expect(hooked).toContain("SessionStart")
    expect((await call("search", { query: "zanzibar" })).hits).toHaveLength(1)
    expect((await call("usage")).totals.total).toBeGreaterThan(0)
    expect((await call("close_workers", { session_ids: ["Ada"] })).success_count).toBe(1)
    await client.close()
  })

  it("runs a contained backlog, until it is merged", async () => {
    box.model.on("add a file", [shell(`touch added ${box.home}/escaped`), say("Added.\nCOMPLETED")])
    await box.muster("task", "add", "add a file", "--agent", "codex", "--auto-merge", "--check", "test -f added")
    expect((await box.muster("task", "run", "--detach")).code).toBe(0)
    expect((await box.muster("task", "run", "--json")).code).toBe(0)
    expect(await box.git("ls-files", "added")).toBe("added")
    expect((await box.run("test", "-e", `${box.home}/escaped`)).code).toBe(1)
  })

  it("runs a swarm that delegates", async () => {
    box.model.on("ask the aide", [task("aide", "help"), relay("boss")])
    const file = writeSwarm(box, "pair", { boss: { connections: "aide" }, aide: {} })
    expect((await box.muster("swarm", file, "-p", "ask the aide")).stdout).toBe("boss(Reply to: help)\n")
  })

  it("serves the dashboard's page, and each file that the page names", async () => {
    const { child } = box.startMuster("serve", "--port", "0", "--no-open", "--json")
    const [line] = await once(createInterface(child.stdout), "line")
    const { origin } = new URL(JSON.parse(line).url)
    const page = await (await fetch(origin)).text()
    const files = [...page.matchAll(/(?:src|href)="([^":]+)"/g)].map(([, path = ""]) => new URL(path, origin))
    expect(files.some(({ pathname }) => pathname.endsWith(".js"))).toBe(true)
    for (const file of files) {
      const response = await fetch(file)
      expect(response.status).toBe(200)
      expect(response.headers.get("content-type")).not.toContain("html")
    }
  })
})
