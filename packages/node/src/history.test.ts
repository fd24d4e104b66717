import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname } from "node:path"
import { afterAll, describe, expect, it } from "@effect/vitest"
import { ProjectCatalogError } from "@muster/contracts"
import { AgentSessionScanner, layerAgentSessionScanner, layerSettings, ProjectCatalog, projectRoot } from "@muster/core"
import { claude, codex, jsonl, uuid } from "@muster/core/history/fixtures/records"
import { layerProjectCatalog } from "@muster/core/history/projects"
import {
  agentSessionScannerContract,
  Host,
  layerAgentSessionScannerMemory,
  layerProjectCatalogMemory,
  projectCatalogContract,
  sampleHistory,
} from "@muster/core/testing/index"
import { Effect, Layer } from "effect"
import { layerBase } from "./base.ts"
import { layerHistory } from "./history.ts"
import { layerProcessTracker } from "./processes/tracker.ts"

const scratch = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/muster-history-`))
afterAll(() => fs.rmSync(scratch, { recursive: true }))

const folder = (path: string) => (fs.mkdirSync(path, { recursive: true }), path)
const write = (path: string, content: string, time?: string) => {
  folder(dirname(path))
  fs.writeFileSync(path, content)
  if (time) fs.utimesSync(path, new Date(time), new Date(time))
}
const newHome = () => fs.mkdtempSync(`${scratch}/home-`)
const optionsFor = (home: string) => ({
  home: `${newHome()}/muster`,
  overrides: { homes: { claude: `${home}/.claude`, codex: `${home}/.codex` } },
})
const scanning = <A, E>(home: string, use: (scanner: AgentSessionScanner["Type"]) => Effect.Effect<A, E>, more = {}) =>
  Effect.runPromise(
    Effect.provide(Effect.flatMap(AgentSessionScanner, use), layerHistory({ ...optionsFor(home), ...more })),
  )
const sessionsIn = (home: string) => scanning(home, (scanner) => scanner.sessions())

describe("a session", () => {
  const said = (text: string, timestamp: string, cwd = scratch) => jsonl(claude.user(text, { timestamp, cwd }))

  it("is as recent as its last message, whatever a copy or bookkeeping did to its file", async () => {
    const home = newHome()
    const bookkeeping = jsonl({ type: "attachment", timestamp: "2026-06-01", attachment: { text: "x".repeat(50_000) } })
    write(claude.path(uuid("c1"), home), said("old", "2025-01-01") + bookkeeping)
    write(claude.path(uuid("c2"), home), said("new", "2026-01-01"), "2026-01-01")
    const titles = async (query: object) =>
      (await scanning(home, (it) => it.sessions(query))).sessions.map((it) => it.title)
    expect([await titles({}), await titles({ limit: 1 }), await titles({ since: Date.parse("2025-06-01") })]).toEqual([
      ["new", "old"],
      ["new"],
      ["new"],
    ])
    expect((await scanning(home, (it) => it.scan())).candidates[0]?.lastActiveAt).toBe("2026-01-01T00:00:00.000Z")
  })

  it("is the file that holds the conversation, where its id has several", async () => {
    const home = newHome()
    const path = claude.path(uuid("c1"), home)
    write(path, said("real", "2026-01-01"), "2026-01-01")
    write(path.replace("-shop", "-blog"), jsonl({ type: "attachment", cwd: "/blog", timestamp: "2026-02-01" }))
    expect((await sessionsIn(home)).sessions.map((it) => it.transcriptPath)).toEqual([path])
    expect((await scanning(home, (it) => it.find("c1"))).transcriptPath).toBe(path)
  })
})

describe("the contracts", () => {
  const root = newHome()
  const { sessions, directories } = sampleHistory(root)
  directories.forEach(folder)
  for (const { agent, id, cwd, title, lastActiveAt } of sessions) {
    if (agent === "claude")
      write(
        claude.path(id, root),
        jsonl({ type: "mode" }, claude.user(title, { cwd, timestamp: lastActiveAt })),
        lastActiveAt,
      )
    else
      write(
        codex.path(id, root),
        jsonl(codex.meta(id, { cwd }), { ...codex.user(title!), timestamp: lastActiveAt }),
        lastActiveAt,
      )
  }
  const memory = () =>
    layerAgentSessionScannerMemory(sessions).pipe(
      Layer.provideMerge(layerProjectCatalogMemory()),
      Layer.provide(layerBase(optionsFor(root))),
    )
  describe.each([
    ["on disk", () => layerHistory(optionsFor(root))],
    ["in memory", memory],
  ])("%s", (_, layer) => {
    for (const { name, run } of [...agentSessionScannerContract(root), ...projectCatalogContract]) {
      it.live(name, () => Effect.provide(run, layer()))
    }
  })
})

describe("listing sessions", () => {
  it("takes archived, early and rewound rollouts once, and no subagents or empty files", async () => {
    const home = newHome()
    write(
      claude.path(uuid("c1"), home),
      jsonl({ type: "mode" }, claude.user("x".repeat(2e6)), claude.user("", { cwd: "/b" })),
    )
    write(claude.path(uuid("c2"), home), "")
    write(claude.path(uuid("c3"), home), jsonl({ type: "summary", summary: "Only metadata" }))
    write(claude.path("agent-1", home), jsonl(claude.user("Warmup")))
    write(claude.path(`${uuid("c1")}/subagents/agent-2`, home), jsonl(claude.user("Survey")))
    write(
      codex.path(uuid("d1"), home).replace("sessions/2026/03/01", "archived_sessions"),
      jsonl(codex.meta(uuid("d1"))),
    )
    const context = { type: "message", role: "user", content: [{ text: "<environment_context><cwd>/old</cwd>" }] }
    write(codex.path(uuid("d2"), home), jsonl({ id: uuid("d2"), instructions: "i".repeat(5e4) }, context))
    write(codex.path(uuid("d3"), home), jsonl(codex.meta(uuid("d3"), { source: { subagent: "review" } })))
    for (const name of [uuid("d4"), `${uuid("d4")}_${uuid("d5")}`])
      write(codex.path(name, home), jsonl(codex.meta(uuid("d4"))))
    const { sessions } = await sessionsIn(home)
    expect(sessions.map(({ id, cwd }) => `${id.slice(0, 2)} ${cwd}`).sort()).toEqual([
      "c1 /home/dev/shop",
      "d1 /home/dev/shop",
      "d2 /old",
      "d4 /home/dev/shop",
    ])
  })

  it("counts what it can't read, and goes on", async () => {
    const home = newHome()
    write(claude.path(uuid("c1"), home), jsonl(claude.user("hi")))
    fs.symlinkSync("loop", `${home}/.claude/projects/loop`)
    write(`${codex.path(uuid("d1"), home)}.zst`, "no zstd at all, but long enough")
    execFileSync("mkfifo", [claude.path(uuid("c2"), home)])
    expect(await sessionsIn(home)).toMatchObject({ sessions: [{ id: uuid("c1") }], skipped: 2, truncated: false })
  })

  it("prefers a custom title, then the model's, then a summary of that very session, then the first prompt", async () => {
    const home = newHome()
    const ai = (aiTitle: string) => ({ type: "ai-title", aiTitle })
    const summary = (summary: string, leafUuid: string) => ({ type: "summary", summary, leafUuid })
    const files = [
      [claude.user("p"), { type: "custom-title", customTitle: "Custom" }, ai("Later")],
      [ai("First"), claude.user("p"), ai("Last")],
      [claude.user("p", { uuid: "leaf" })],
      [summary("Summary", "leaf"), claude.user("<bash-input>ls</bash-input>"), claude.user(" The first\nprompt ")],
    ]
    files.forEach((records, n) => write(claude.path(uuid(`c${n}`), home), jsonl(...records)))
    write(codex.path(uuid("d1"), home), jsonl(codex.meta(uuid("d1")), codex.user("p")))
    write(
      `${home}/.codex/session_index.jsonl`,
      jsonl(...["Old", "Named"].map((thread_name) => ({ id: uuid("d1"), thread_name }))),
    )
    const { sessions } = await sessionsIn(home)
    const titles = sessions.toSorted((a, b) => a.id.localeCompare(b.id)).map(({ title }) => title)
    expect(titles).toEqual(["Custom", "Last", "Summary", "The first prompt", "Named"])
  })

  it("gives a state only to sessions whose process lives", async () => {
    const home = newHome()
    const dead = Number(execFileSync("sh", ["-c", "echo $$"]))
    for (const [id, pid] of [
      [uuid("c1"), process.pid],
      [uuid("c2"), dead],
    ] as const) {
      write(claude.path(id, home), jsonl(claude.user("hi")))
      write(`${home}/.claude/sessions/${pid}.json`, JSON.stringify({ pid, sessionId: id, cwd: "/", status: "waiting" }))
    }
    // The turn of d3 is older than the process that holds its lock.
    for (const id of [uuid("d1"), uuid("d2"), uuid("d3")]) {
      const timestamp = new Date(id === uuid("d3") ? "2020-01-01" : Date.now()).toISOString()
      write(codex.path(id, home), jsonl(codex.meta(id), { ...codex.event({ type: "task_started" }), timestamp }))
      write(`${home}/.codex/thread-writer-locks/${id}.lock`, "")
    }
    const locks = ["d1", "d3"].map((id) => fs.openSync(`${home}/.codex/thread-writer-locks/${uuid(id)}.lock`, "r"))
    const { sessions } = await sessionsIn(home).finally(() => locks.forEach((lock) => fs.closeSync(lock)))
    const states = Object.fromEntries(sessions.map(({ id, state }) => [id.slice(0, 2), state]))
    expect(states).toEqual({ c1: "waiting", c2: null, d1: "busy", d2: null, d3: "idle" })
  })

  it("looks in the configured home, else the agent's variable, and stops at the most sessions allowed", async () => {
    const home = newHome()
    for (const n of [1, 2, 3])
      write(claude.path(uuid(`c${n}`), `${home}/set`), jsonl(claude.user("hi")), `2026-03-0${n}`)
    write(codex.path(uuid("d1"), `${home}/env`), jsonl(codex.meta(uuid("d1"))), "2026-02-01")
    const env = { CLAUDE_CONFIG_DIR: "/nowhere", CODEX_HOME: "~/env/.codex" }
    const layer = layerAgentSessionScanner({ maxSessions: 2 }).pipe(
      Layer.provide(Layer.merge(layerProjectCatalog, layerProcessTracker)),
      Layer.provide(layerSettings({ overrides: { homes: { claude: "~/set/.claude" } } })),
      Layer.provide(Host.layerMemory({ home, env })),
      Layer.provide(layerBase(optionsFor(home))),
    )
    const list = await Effect.runPromise(
      Effect.provide(
        Effect.flatMap(AgentSessionScanner, (it) => it.sessions()),
        layer,
      ),
    )
    expect([list.sessions.map(({ id }) => id.slice(0, 2)), list.truncated]).toEqual([["c3", "c2", "d1"], true])
  })
})

describe("scanning for projects", () => {
  const home = newHome()
  const [shop, link] = [folder(`${home}/shop`), `${home}/link`]
  fs.symlinkSync(shop, link)
  fs.symlinkSync(folder(`${home}/.t3/worktrees/one`), `${home}/hidden`)
  fs.symlinkSync(folder(`${home}/trees/real`), `${home}/trees/link`)
  const cwds = [shop, link, `${home}/hidden`, folder(`${home}/trees/real/a`), "C:\\code", folder(`${home}/blog`)]
  cwds.forEach((cwd, n) => write(claude.path(uuid(`c${n}`), home), jsonl(claude.user("hi", { cwd })), "2026-03-01"))

  it("sees through symlinks, breaks ties by path, and asks the catalog about each spelling", async () => {
    const scan = (scanner: AgentSessionScanner["Type"]) => scanner.scan({ worktreeDirs: [`${home}/trees/link`] })
    const { candidates } = await scanning(home, scan, { catalog: layerProjectCatalogMemory([link]) })
    expect(candidates.map(({ path, threadCount, alreadyImported }) => [path, threadCount, alreadyImported])).toEqual([
      [`${home}/blog`, 1, false],
      [shop, 2, true],
    ])
  })

  it("leaves out a swarm's worktrees", async () => {
    const home = newHome()
    write(claude.path(uuid("c1"), home), jsonl(claude.user("hi", { cwd: folder(`${home}/muster/worktrees/run/api`) })))
    const count = async (musterHome: string) =>
      (await scanning(home, (scanner) => scanner.scan(), { home: musterHome })).candidates.length
    expect([await count(`${home}/muster`), await count(`${home}/another`)]).toEqual([0, 1])
  })

  it("names the operation that failed", async () => {
    const operation = async (more: object) => (await scanning(home, (it) => Effect.flip(it.scan()), more)).operation
    const down = Effect.fail(new ProjectCatalogError({ message: "The database is down." }))
    const catalog = Layer.succeed(ProjectCatalog, { has: () => down, list: down, add: () => down, remove: () => down })
    expect(await operation({ catalog })).toBe("read-projects")
    write(`${home}/a/projects.jsonl`, "{torn")
    expect(await operation({ home: `${home}/a` })).toBe("read-projects")
    write(`${home}/b/config.json`, "{torn")
    expect(await operation({ home: `${home}/b` })).toBe("read-settings")
  })

  it("writes nothing", async () => {
    await scanning(home, (it) => Effect.zip(it.scan(), it.sessions()), { home: `${home}/muster` })
    expect(fs.existsSync(`${home}/muster`)).toBe(false)
  })
})

it("a subfolder or worktree, even a deleted one, belongs to its main repository", async () => {
  const home = newHome()
  const repository = folder(`${home}/shop`)
  const git = (...args: Array<string>) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], {
      cwd: repository,
      env: { PATH: process.env.PATH },
      stdio: "ignore",
    })
  git("init")
  git("commit", "--allow-empty", "-m", "Start")
  git("worktree", "add", `${home}/beside`)
  fs.symlinkSync(repository, `${home}/link`)
  const inside = [folder(`${repository}/src`), folder(`${home}/beside/src`), `${home}/link/.worktrees/gone/src`]
  const outside = [folder(`${home}/plain`), `${home}/gone/.claude/worktrees/x`]
  const roots = Effect.provide(Effect.forEach([...inside, ...outside], projectRoot), layerBase(optionsFor(home)))
  expect(await Effect.runPromise(roots)).toEqual([repository, repository, repository, `${home}/plain`, `${home}/gone`])
})
