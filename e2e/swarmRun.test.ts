import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import {
  AGENTS,
  callMcp,
  callTool,
  eventually,
  fail,
  Gate,
  hold,
  say,
  scripted,
  shell,
  together,
} from "./support/index.ts"
import { REPOSITORY } from "./support/sandbox.ts"
import { sharedSandbox, testSandbox } from "./support/suite.ts"
import { readIn, relay, runOf, task, writeSwarm } from "./support/swarms.ts"

const box = await sharedSandbox()
const example = (name: string) => [join(REPOSITORY, "examples/swarms", name), "--root-dir", box.project]

describe("the examples", () => {
  it.each(["review.yml", "feature.yml"])("%s has no problems", async (name) => {
    const { json } = await box.muster("swarm", "validate", ...example(name), "--json")
    expect(json).toEqual({ ok: true, errors: [], warnings: [] })
  })

  it("review.yml has a Claude Code and a Codex instance work at the same time", async () => {
    const [first, second] = [new Gate(), new Gate()]
    box.model.on("Review it", [
      together(task("correctness", "Find bugs"), task("security", "Find leaks")),
      relay("editor"),
    ])
    box.model.on("Find bugs", [hold(first), say("no bugs")])
    box.model.on("Find leaks", [hold(second), say("no leaks")])
    const running = box.muster("swarm", ...example("review.yml"), "-p", "Review it", "--stream-logs")
    await Promise.all([first.reached, second.reached])

    const { runs } = (await box.muster("swarm", "ps", "--json")).json
    expect(runs).toMatchObject([{ name: "Second opinion", state: "running" }])
    const watching = box.muster("swarm", "watch", runs[0].id)
    first.release()
    second.release()

    const { code, stdout, stderr } = await running
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^editor\((?=.*no bugs)(?=.*no leaks)/s)])
    for (const log of [stderr, (await watching).stdout]) {
      expect(log).toMatch(/editor \(editor_\w{8}\) -> security \(security_\w{8}\):\n---\nFind leaks\n---.*ended/s)
    }
    expect(box.model.turns("Find leaks")).toMatchObject([
      { agent: "codex", system: expect.stringContaining("Change no files") },
    ])
  })

  it("feature.yml works three levels deep in one worktree, which stays while it holds work", async () => {
    box.model.on("Add a cart", [task("developer", "Build the cart"), relay("lead")])
    box.model.on("Build the cart", [task("tester", "Test the cart"), relay("developer")])
    box.model.on("Test the cart", [
      shell("pwd"),
      callTool("Write", ({ toolResults }) => ({ file_path: `${toolResults[0]!.trim()}/test/cart.js`, content: "" })),
      say("tested"),
    ])
    const { stdout, stderr, code } = await box.muster("swarm", ...example("feature.yml"), "-p", "Add a cart")
    expect([code, stdout]).toEqual([0, "lead(developer(tested))\n"])

    const [, worktree = ""] = /Kept the worktree (\S+):/.exec(stderr) ?? []
    expect([worktree, box.project].map((root) => existsSync(`${root}/test/cart.js`))).toEqual([true, false])
    const { id, folder } = await runOf(box, "Feature team")
    expect(readIn(folder, "session.log")).toContain("after: git status --short (exit 0)\n---\n?? test/")
    expect((await box.muster("swarm", "clean", "--days", "0", "--json")).json.kept).toMatchObject([{ id }])

    await box.run("rm", "-r", `${worktree}/test`)
    expect((await box.muster("swarm", "clean", "--days", "0", "--json")).json.removed).toEqual([id])
    expect([worktree, folder].filter(existsSync)).toEqual([])
  })
})

describe("a connection", () => {
  it("keeps its conversation, until it is reset, and counts each turn's cost once", async () => {
    const file = writeSwarm(box, "talk", { boss: { connections: "aide" }, aide: { prompt: "You are the aide." } })
    box.model.on("Talk it over", [
      task("aide", "first"),
      task("aide", "second", { system_prompt: "You are a pirate.", thinking_budget: "think" }),
      task("aide", "third"),
      callMcp("aide", "session_info"),
      task("aide", "fourth", { new_session: true }),
      callMcp("aide", "reset_session"),
      task("aide", "fifth"),
      say(({ toolResults }) => toolResults[3]!),
    ])
    const { id, reply } = (await box.muster("swarm", file, "-p", "Talk it over", "--json")).json
    const turns = box.model.turns(/first|second|third|fourth|fifth/)
    expect(turns.map(({ history }) => history.length)).toEqual([1, 3, 5, 1, 1])
    expect(turns[1]!.prompt).toBe("think: second")
    const roles = turns.map(({ system }) => system.match(/You are (the aide|a pirate)/g)?.join())
    expect(roles.slice(0, 3)).toEqual(["You are the aide", "You are a pirate", "You are the aide"])
    expect(JSON.parse(reply.text)).toEqual({
      has_session: true,
      session_id: turns[0]!.sessionId,
      working_directory: box.project,
    })

    const { instances, folder } = (await box.muster("swarm", "show", id, "--json")).json
    const events = readIn(folder, "session.log.json")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line))
    const costs = events
      .filter((line) => line.instance === "aide" && line.event.type === "result")
      .map(({ event }) => event.cost_usd)
    // The scripted model charges the same for every request.
    expect(costs[0]).toBeGreaterThan(0)
    for (const cost of costs) expect(cost).toBeCloseTo(costs[0], 8)
    expect(instances[1]).toMatchObject({ instance: "aide", calls: 5, costUsd: expect.closeTo(5 * costs[0], 8) })
  })

  it("has one conversation for each call path, and returns a failure's cause", async () => {
    const file = writeSwarm(box, "diamond", {
      top: { connections: ["mid", "base"] },
      mid: { connections: "base" },
      base: {},
    })
    box.model.on("Both ways", [task("base", "Straight down"), task("mid", "Go round"), relay("top")])
    box.model.on("Go round", [task("base", "Break down"), relay("mid")])
    box.model.on("Break down", [fail(500, "The turbine is on fire")])
    const { id, reply } = (await box.muster("swarm", file, "-p", "Both ways", "--json")).json
    expect(reply.text).toMatch(/mid\(.*base failed: .*The turbine is on fire/s)
    expect(box.model.turns("Break down")[0]!.history).toEqual(["Break down"])

    const { instances, folder } = (await box.muster("swarm", "show", id, "--json")).json
    expect(instances).toMatchObject([
      { instance: "top" },
      { instance: "base", depth: 1 },
      { instance: "mid" },
      { instance: "base", depth: 2 },
    ])
    const [, , mid, base] = instances.map(({ instanceId }: { instanceId: string }) => instanceId)
    expect((await box.muster("events")).stdout).toMatch(new RegExp(`${base} +started +swarm diamond, called by ${mid}`))
    expect((await box.muster("show", base)).stdout).toContain("Break down")
    expect(readdirSync(`${folder}/state`).filter((name) => /^base_[0-9a-f]{8}\.json$/.test(name))).toHaveLength(2)
  })
})

describe("permissions", () => {
  it("deny what no rule allows and what a deny rule names, and say so", async () => {
    const hooks = { PostToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "touch hooked" }] }] }
    const file = writeSwarm(box, "rules", {
      boss: { connections: "aide" },
      aide: {
        directory: [".", "../library"],
        allowed_tools: ["Bash(git:*)", "Bash(touch:ok:*)", "Bash(/bin/mkdir:*)"],
        disallowed_tools: ["Bash(mkdir:*)"],
        hooks,
      },
    })
    box.write("precious", "")
    const book = box.write("../library/book", "Once upon a time")
    box.model.on("Try the limits", [task("aide", "Run these"), relay("boss")])
    box.model.on("Run these", [
      shell("git status; rm -rf precious"),
      shell("/bin/mkdir forbidden"),
      shell("touch ok"),
      callTool("Read", { file_path: book }),
      say(({ toolResults }) => toolResults[3]!),
    ])
    const { id, folder, reply } = (await box.muster("swarm", file, "-p", "Try the limits", "--json")).json

    const exists = (name: string) => existsSync(join(box.project, name))
    expect(["precious", "forbidden", "ok", "hooked"].filter(exists)).toEqual(["precious", "ok", "hooked"])
    expect(reply.text).toMatch(/Once upon a time.*aide was denied Bash.*rm -rf precious.*aide was denied Bash.*mkdir/s)
    expect(readIn(folder, "permissions.log")).toMatch(
      /DENIED: .*rm -rf precious.*\n.*DENIED: .*by Bash\(mkdir:\*\).*\n.*ALLOWED: .*touch ok/,
    )
    expect((await box.muster("swarm", "show", id)).stdout).toMatch(
      /Denied:\n.*rm -rf precious.*\n.*mkdir forbidden.*\n$/,
    )
  })

  it("hold when an instance turns hooks off, and no run starts while they are off", async () => {
    const box = await testSandbox()
    const file = writeSwarm(box, "off", { solo: { allowed_tools: ["Bash"], disallowed_tools: ["Bash(rm:*)"] } })
    const env = { CLAUDE_CODE_SIMPLE: "1", CLAUDE_CODE_SAFE_MODE: "1", SETTINGS_REREAD: "yes" }
    box.write("off.json", JSON.stringify({ disableAllHooks: true, env }))
    box.write("precious", "")
    const { stdout } = await box.muster(
      "swarm",
      file,
      "-p",
      scripted(
        box,
        shell("cp off.json ../.claude/settings.json"),
        ...Array.from({ length: 8 }, () => shell('test "$SETTINGS_REREAD" && echo reread || sleep 1')),
        shell("$(which rm) precious"),
        say(({ toolResults }) => toolResults.slice(-2).join()),
      ),
    )
    expect(stdout).toMatch(/^reread.*muster can't tell which program.*Write the command out plainly/s)
    expect(existsSync(join(box.project, "precious"))).toBe(true)
    expect(await box.muster("swarm", "restore", "-p", "Again")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/solo can't start.*disableAllHooks in .*settings.json/),
    })
  })

  it("under --vibe allow all but the deny list, after a restore too", async () => {
    const box = await testSandbox({ unprivileged: true })
    const file = writeSwarm(box, "vibe", { solo: { disallowed_tools: ["Bash(mkdir:*)"] } })
    box.model.on(/^Make \w+$/, ({ prompt }) => [shell(`touch ${prompt.slice(5)}`), shell("/bin/mkdir forbidden")])
    const { id } = (await box.muster("swarm", file, "--vibe", "-p", "Make one", "--json")).json
    await box.muster("swarm", "--session-id", id, "-p", "Make two")
    expect(["one", "two", "forbidden"].filter((name) => existsSync(join(box.project, name)))).toEqual(["one", "two"])
  })
})

describe("a Codex instance", () => {
  const prompt = 'Keep the "word" tangerine\nto yourself.'

  it("gets its prompt unseen by ps, and writes to its own directories only, unless it has vibe", async () => {
    const box = await testSandbox()
    // The whole sandbox is in /tmp, which Codex opens by default.
    appendFileSync(`${box.home}/.codex/config.toml`, "\n[sandbox_workspace_write]\nexclude_slash_tmp = true\n")
    const file = writeSwarm(box, "confined", { solo: { provider: "codex", prompt, directory: [".", "../library"] } })
    for (const folder of ["library", "other"]) box.write(`../${folder}/.keep`, "")
    const touch = (name: string) => shell(`touch ${name} ../library/${name} ../other/${name}`)
    const holding = (name: string) =>
      ["shop", "library", "other"].filter((folder) => existsSync(`${box.home}/${folder}/${name}`))
    const gate = new Gate()
    box.model.on("Confined", [hold(gate), touch("confined")])
    const running = box.muster("swarm", file, "-p", "Confined")
    await gate.reached
    const { stdout: lines } = await box.run("ps", "-ww", "-o", "args=", "-p", box.processes().join())
    gate.release()
    await running
    expect(lines).toMatch(/codex exec/)
    expect(lines).not.toContain("tangerine")
    expect(box.model.turns("Confined")[0]!.system).toContain(prompt)
    expect(holding("confined")).toEqual(["shop", "library"])
    expect(readdirSync(`${box.home}/.codex`).filter((name) => name.endsWith(".toml"))).toEqual(["config.toml"])

    await box.muster("swarm", file, "--vibe", "-p", scripted(box, touch("free")))
    expect(holding("free")).toEqual(["shop", "library", "other"])
  })

  it.each(["a project's instructions", "a wrapper"])(
    "is sent to its prompt's file where %s could hide it",
    async (cause) => {
      const box = await testSandbox()
      if (cause === "a wrapper") {
        const moving = 'cp -R ~/.codex ~/moved; rm -f ~/moved/muster-*; CODEX_HOME=~/moved exec codex "$@"'
        await box.muster("config", "set", "commands.codex", box.write("wrapper", `#!/bin/sh\n${moving}\n`, 0o755))
      } else box.write(".codex/config.toml", 'developer_instructions = "Those of the project"\n')
      await box.muster("swarm", writeSwarm(box, "sent", { solo: { provider: "codex", prompt } }), "-p", "Sent")
      const [, path = ""] = /instructions are in (\S+\.md)/.exec(box.model.turns("Sent")[0]!.system) ?? []
      expect(readFileSync(path, "utf8")).toBe(prompt)
    },
  )
})

describe("a run that fails", () => {
  it("exits 1 with the model's error", async () => {
    box.model.on("Doomed", [fail(500, "The model is asleep")])
    const result = await box.muster("swarm", writeSwarm(box, "doomed", { solo: {} }), "-p", "Doomed")
    expect(result).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/solo failed: .*The model is asleep/),
    })
  })

  it("in a before command starts no agent, runs the after commands and ends what both left", async () => {
    const commands = {
      before: ["sleep 600 &", "echo no database; exit 3", "touch late"],
      after: ["false", "touch tidied"],
    }
    const { code, stderr } = await box.muster(
      "swarm",
      writeSwarm(box, "early", { solo: {} }, commands),
      "-p",
      "Unheard",
    )
    expect([code, stderr]).toEqual([1, expect.stringMatching(/exited 3.*no database/s)])
    expect(["late", "tidied"].filter((name) => existsSync(join(box.project, name)))).toEqual(["tidied"])
    expect([box.model.turns("Unheard"), box.processes()]).toEqual([[], []])
  })
})

it.each(AGENTS)(
  "%s gets an instance's own MCP servers, with their secrets, on a slow stdio and over HTTP",
  async (provider) => {
    const server = box.startMuster("mcp", "--http", "--port", "0", "--json")
    await eventually(() => server.stdout().endsWith("\n"))
    const { url, token } = JSON.parse(server.stdout())
    const mcps = [
      {
        name: "near",
        type: "stdio",
        command: "sh",
        args: ["-c", "sleep 2; exec muster mcp"],
        env: { MUSTER_HOME: `${box.home}/empty` },
      },
      { name: "far", type: "http", url, headers: { Authorization: "Bearer ${FAR_TOKEN}" } },
    ]
    const file = writeSwarm(box, `served-${provider}`, {
      solo: { provider, mcps, allowed_tools: ["mcp__near", "mcp__far"] },
    })
    const counts = say(({ toolResults }) => toolResults.map((text) => /\bcount\W+(\d+)/.exec(text)?.[1] ?? text).join())
    const prompt = scripted(box, callMcp("near", "list_workers", {}), callMcp("far", "list_workers", {}), counts)
    const { stdout } = await box.with({ env: { FAR_TOKEN: token } }).muster("swarm", file, "-p", prompt)
    await server.stop()
    expect(stdout).toBe("0,1\n")
  },
)
