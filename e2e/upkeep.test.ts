import { appendFileSync, readdirSync, readFileSync } from "node:fs"
import type { Adoptable, LogEvent, Worker } from "@muster/contracts"
import { expect, test } from "vitest"
import { eventually, isRunning, say, scripted, spawnWorker, succeeded, WorkerHandle } from "./support/index.ts"
import { describeWithTmux, sharedSandbox } from "./support/suite.ts"

describeWithTmux("looking after muster's home", async () => {
  const box = await sharedSandbox()
  const json = async (...args: Array<string>) => succeeded(await box.muster(...args, "--json")).json

  test("events --follow logs and prints a turn that no other command watches, and a torn line is reported", async () => {
    const worker = await spawnWorker(box, "claude", "--headless")
    const turn = await worker.holdTurn([], [say("done")])
    const follower = box.startMuster("events", "--follow", "--json")
    await eventually(() => follower.stdout().includes('"worker_active"'))
    turn.release()
    await eventually(() => follower.stdout().includes('"outcome":"completed"'))
    const followed: Array<LogEvent> = (await follower.stop()).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
    await worker.act("close")

    appendFileSync(`${box.musterHome}/events.jsonl`, '{"seq":99,"ts":"20')
    const listed = succeeded(await box.muster("events", "--json"))
    expect(listed.json.events.slice(0, followed.length)).toEqual(followed)
    expect(listed.stderr).toContain("damaged lines that were passed over: 1")
    expect((await json("doctor")).findings).toContainEqual(expect.objectContaining({ check: "log", status: "warning" }))
  })

  test("the table of events has routine updates only with --all, and --limit counts the rows that it shows", async () => {
    const worker = await spawnWorker(box, "codex", "--headless")
    await worker.act("close")
    await json("note", worker.name, "done")
    const newest = async (...args: Array<string>) =>
      succeeded(await box.muster("events", "--limit", "1", ...args)).stdout.match(/ (closed|updated)\b/g)
    expect(await newest()).toEqual([" closed"])
    expect(await newest("--all")).toEqual([" updated"])
  })

  test("a write that the system cuts short is a typed error, and leaves the log as it was", async () => {
    const worker = await spawnWorker(box, "codex", "--headless")
    const before = readFileSync(`${box.musterHome}/events.jsonl`)
    // A limit on the size of files stands in for a full disk. Its unit is 512 bytes.
    const limited = `ulimit -f ${Math.ceil((before.length + 1) / 512)}; exec muster "$@"`
    const result = await box.run("/bin/sh", "-c", limited, "sh", "note", worker.name, "x".repeat(1500), "--json")
    expect([result.code, result.json.error._tag]).toEqual([1, "EventLogError"])
    expect(result.stderr).toContain("is full")
    expect(readFileSync(`${box.musterHome}/events.jsonl`)).toEqual(before)
    await worker.act("close")
  })

  test("doctor exits 1 for a process that a closed worker left, and --fix ends that one alone", async () => {
    const { id } = await (await spawnWorker(box, "codex", "--headless")).act("close")
    const leftover = box.with({ env: { MUSTER_WORKER_ID: id } }).start("cat")
    const stranger = box.with({ env: { MUSTER_WORKER_ID: "0123abcd" } }).start("cat")
    const found = await box.muster("doctor")
    expect([found.code, found.stdout]).toEqual([1, expect.stringContaining(`${leftover.child.pid} (cat)`)])
    succeeded(await box.muster("doctor", "--fix"))
    expect([(await leftover.exited).code, isRunning(stranger.child.pid!)]).toEqual([null, true])
    await stranger.stop()
  })

  test("import takes over the claude-team workers whose sessions run, and not one whose pane id a stranger has", async () => {
    const open = async (name: string, ...argv: Array<string>) => {
      const window = ["new-session", "-d", "-P", "-F", "tmux:#{pane_id}", "-x", "150", "-y", "40", "-n", name]
      return box.tmux(...window, "-c", box.project, "env", "--", ...argv)
    }
    const marker = (id: string) => {
      box.model.on(`session:${id}`, [say("Identified!")])
      return `Reply to <!claude-team-session:${id}!>`
    }
    const ada = await open("Ada", "claude", marker("3f9a1c07"))
    const bo = await open("Bo", "codex", "--no-daemon", marker("b82e44d1"))
    const stranger = await open("shell", "cat")
    for (const name of ["Ada", "Bo"]) await new WorkerHandle(box, name).sees("Identified!")
    const session = await eventually(async () => {
      const candidates: Array<Adoptable> = (await json("adopt")).candidates
      return candidates.length === 2 && candidates.find(({ agent }) => agent === "claude")?.sessionId
    })
    const log = [
      { session_id: "3f9a1c07", name: "Ada", terminal_id: ada, claude_session_id: session },
      { session_id: "b82e44d1", name: "Bo", terminal_id: bo, agent_type: "codex" },
      { session_id: "7c5d20ee", name: "Cleo", terminal_id: stranger, claude_session_id: "gone" },
    ]
      .map((data) => ({ ts: "2026-02-03T14:01:07Z", type: "worker_started", data: { ...data, project: box.project } }))
      .map((event) => `${JSON.stringify(event)}\n`)
      .join("")
    const file = box.write(`${box.home}/.claude-team/events.jsonl`, log)

    const imported = succeeded(await box.muster("import", "claude-team", "--json"))
    expect(imported.json).toMatchObject({ added: 3, skipped: 0, closed: 0, live: ["Ada", "Bo"], warnings: [] })
    expect(imported.stderr).toContain("mcp.allow_permission_changes is now on")
    expect(await json("config", "get", "mcp.allow_permission_changes")).toBe(true)
    expect(await json("import", "claude-team")).toMatchObject({ added: 0, skipped: 3, live: [] })
    expect([readFileSync(file, "utf8"), readdirSync(`${box.home}/.claude-team`)]).toEqual([log, ["events.jsonl"]])

    for (const id of ["3f9a1c07", "b82e44d1"]) {
      expect(await new WorkerHandle(box, id).reply(scripted(box, say(`hello from ${id}`)))).toBe(`hello from ${id}`)
    }
    const workers: Array<Worker> = (await json("ls")).workers
    expect(workers.map(({ name, state }) => `${name} ${state}`).sort()).toEqual(["Ada idle", "Bo idle", "Cleo stopped"])
    await json("close", "Cleo")
    expect(await box.tmux("list-panes", "-a", "-F", "tmux:#{pane_id}")).toContain(stranger)
  })
})
