import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { type DoctorReport, WorkerId, type WorkerRecord } from "@muster/contracts"
import { Effect, Layer } from "effect"
import { layerAgents } from "../agents/Agents.ts"
import { claude } from "../agents/claude/agent.ts"
import { codex } from "../agents/codex/agent.ts"
import { EventLog } from "../log/EventLog.ts"
import { newRecord } from "../registry/record.ts"
import type { SettingsOptions } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import { ProcessTracker } from "../system/ProcessTracker.ts"
import { TaskStore } from "../tasks/TaskStore.ts"
import { sampleTask } from "../testing/contracts/taskStore.ts"
import * as Testing from "../testing/index.ts"
import { MemoryMachine, type MemoryProcess } from "../testing/index.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { Worktrees } from "../worktrees/Worktrees.ts"
import { Doctor } from "./Doctor.ts"
import { layerDoctor } from "./layer.ts"

const HOME = "/home/dev/.muster"
const REPO = "/home/dev/shop"
const [ADA, BO] = ["0000000a", "0000000b"]

const install = (name: string, version?: string, exitCode = 0) =>
  Effect.flatMap(MemoryMachine, (machine) =>
    machine.install(name, version === undefined ? undefined : (self) => Effect.as(self.stdout(version), exitCode)),
  )
const write = (path: string) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    yield* fs.makeDirectory(path.replace(/[^/]*$/, ""), { recursive: true, mode: 0o700 })
    yield* fs.writeFileString(path, "text")
  })
const exists = (path: string) => Effect.flatMap(FileSystem.FileSystem, (fs) => fs.exists(path))

const machine = (options?: SettingsOptions) =>
  Layer.effectDiscard(
    Effect.all([
      install("claude", `${claude.testedVersion} (Claude Code)`),
      install("codex", `codex-cli ${codex.testedVersion}`),
      install("tmux", "tmux 3.3a"),
      install("git", "git version 2.39.5"),
      write(`${REPO}/.git/HEAD`),
    ]),
  ).pipe(
    Layer.merge(layerDoctor),
    Layer.provideMerge(
      Layer.mergeAll(
        Testing.layerProcessTrackerMemory,
        Testing.layerProcessLauncherMemory,
        Testing.layerSandboxMemory,
        Testing.layerTerminalMemory,
        Testing.layerWorktreesMemory,
        Testing.layerTaskStoreMemory,
        Testing.layerAgentSessionScannerMemory([]),
      ),
    ),
    Layer.provideMerge(
      Layer.mergeAll(
        Testing.layerSessionRegistryMemory,
        Testing.layerSettingsMemory(options),
        layerAgents(),
        Testing.layerFileLockMemory,
        Testing.layerMemoryMachine,
        Testing.layerFilesMemory,
        Testing.Host.layerMemory(),
      ),
    ),
  )

const examine = (fix = false) => Effect.flatMap(Doctor, (doctor) => doctor.examine({ fix }))
const notOk = ({ findings }: DoctorReport) =>
  findings.filter(({ status }) => status !== "ok").map(({ check, status }) => `${check} ${status}`)

const put = (id: string, fields: Partial<WorkerRecord>) =>
  Effect.flatMap(SessionRegistry, (registry) => {
    const record = newRecord({ session_id: WorkerId.make(id), created_at: new Date(0).toISOString(), ...fields })
    return registry.update(() => Effect.succeed([{ type: "worker_updated", record }]))
  })
const start = (env: Record<string, string>, parent?: MemoryProcess) =>
  Effect.flatMap(MemoryMachine, ({ start }) =>
    start({ argv: ["/bin/server", "--token=secret"], cwd: "/", env }, { parent, body: () => Effect.never }),
  )
const marked = (id: string, home = HOME) => ({ MUSTER_WORKER_ID: id, MUSTER_HOME: home })
const living = Effect.flatMap(MemoryMachine, ({ processes }) => processes)
const withWorktree = (id: string, fields: Partial<WorkerRecord>) =>
  Effect.gen(function* () {
    const { worktree } = yield* (yield* Worktrees).create({ dir: REPO, name: id, workerId: id })
    const { path, branch, base } = worktree
    yield* put(id, {
      worktree_path: path,
      worktree_branch: branch,
      worktree_base: base,
      main_repo_path: REPO,
      ...fields,
    })
    return path
  })

describe("Doctor", () => {
  it.live("finds a fresh machine healthy, and makes no home", () =>
    Effect.gen(function* () {
      const report = yield* examine(true)
      expect([report.healthy, notOk(report), yield* exists(HOME)]).toEqual([true, [], false])
    }).pipe(Effect.provide(machine())),
  )

  it.live("warns of another version or one missing agent, and fails with a broken one or none", () =>
    Effect.gen(function* () {
      yield* Effect.all([install("claude", "9.0.1"), install("codex"), install("tmux")])
      const report = yield* examine()
      expect([report.healthy, notOk(report)]).toEqual([true, ["claude warning", "codex warning", "tmux warning"]])
      expect(report.findings[1]?.message).toContain(`9.0.1; muster is tested with ${claude.testedVersion}`)
      yield* install("claude", "", 127)
      expect(notOk(yield* examine())).toContain("claude problem")
      yield* install("claude")
      expect(notOk(yield* examine())).toEqual(["claude problem", "codex problem", "tmux warning"])
    }).pipe(Effect.provide(machine())),
  )

  it.live("names a wrong setting once, and still checks what doesn't depend on it", () =>
    Effect.gen(function* () {
      const { healthy, findings } = yield* examine()
      expect(healthy).toBe(false)
      expect(findings.filter(({ message }) => message.includes("max_workers"))).toMatchObject([{ check: "config" }])
      expect(findings.find(({ check }) => check === "git")?.status).toBe("ok")
    }).pipe(Effect.provide(machine({ overrides: { max_workers: 0 } }))),
  )

  it.live("ends the leftovers of a closed worker and of a forgotten one only with fix, and no other process", () =>
    Effect.gen(function* () {
      const live = yield* start(marked(BO))
      yield* put(BO, { worker_state: "busy", mode: "foreground", process: live.identity })
      yield* put(ADA, { worker_state: "closed" })
      yield* write(`${HOME}/workers/0000000c/launch.json`)
      const spared = [live, yield* start({}), yield* start(marked("0000000d"))]
      yield* start({}, yield* start(marked(ADA)))
      yield* start(marked("0000000c"))
      const report = yield* examine()
      expect([notOk(report), (yield* living).length]).toEqual([["processes problem", "processes problem"], 6])
      expect(JSON.stringify(report)).not.toContain("secret")
      expect(notOk(yield* examine(true))).toEqual(["processes fixed", "processes fixed", "files fixed"])
      expect(yield* living).toEqual(spared)
      expect([notOk(yield* examine()), yield* exists(`${HOME}/workers/0000000c`)]).toEqual([[], false])
    }).pipe(Effect.provide(machine())),
  )

  it.live("spares a stranger who has an old pid, a process of another home, and one that a live worker runs in", () =>
    Effect.gen(function* () {
      const stranger = yield* start({})
      yield* put("0000000c", { worker_state: "closed", process: { ...stranger.identity, boot: "earlier" } })
      yield* put("0000000d", { worker_state: "closed" })
      yield* start(marked("0000000d", "/home/dev/other"))
      yield* put(ADA, { worker_state: "closed" })
      const live = yield* start(marked(BO), yield* start(marked(ADA)))
      yield* put(BO, { worker_state: "busy", mode: "foreground", process: live.identity })
      expect(notOk(yield* examine(true))).toEqual(["processes warning", "processes warning"])
      expect(yield* living).toHaveLength(4)
    }).pipe(Effect.provide(machine())),
  )

  it.live("undoes a spawn that was cut short, but not while its lock is held", () =>
    Effect.gen(function* () {
      const path = yield* withWorktree(ADA, { worker_state: "starting" })
      yield* write(`${HOME}/workers/${ADA}/lock`)
      yield* write(`${HOME}/workers/${ADA}/launch-1`)
      yield* start(marked(ADA))
      const spawning = (yield* FileLock).acquire(`${HOME}/workers/${ADA}/lock`)
      expect(notOk(yield* Effect.scoped(Effect.zipRight(spawning, examine(true))))).toEqual([])
      expect(notOk(yield* examine())).toEqual(["processes problem", "workers problem", "files problem"])
      expect((yield* examine(true)).healthy).toBe(true)
      expect([yield* living, yield* exists(path), yield* exists(`${HOME}/workers/${ADA}`)]).toEqual([[], false, false])
      expect(notOk(yield* examine())).toEqual([])
    }).pipe(Effect.provide(machine())),
  )

  it.live("finishes a close that was cut short, keeping a worktree with work and a stopped worker's", () =>
    Effect.gen(function* () {
      const clean = yield* withWorktree(ADA, { worker_state: "closed" })
      const dirty = yield* withWorktree(BO, { worker_state: "closed" })
      const stopped = yield* withWorktree("0000000c", { worker_state: "stopped", terminal_id: "tmux:%1" })
      yield* write(`${dirty}/unsaved.txt`)
      expect(notOk(yield* examine(true))).toEqual(["workers fixed", "workers warning"])
      expect(yield* Effect.forEach([clean, `${dirty}/unsaved.txt`, stopped], exists)).toEqual([false, true, true])
    }).pipe(Effect.provide(machine())),
  )

  it.live("reports a repair only after seeing that it worked", () =>
    Effect.gen(function* () {
      yield* withWorktree(ADA, { worker_state: "closed" })
      yield* start(marked(ADA))
      const [worktrees, tracker] = [yield* Worktrees, yield* ProcessTracker]
      const fixWith = (keptBecause: Array<string>) =>
        examine(true).pipe(
          Effect.provide(Layer.fresh(layerDoctor)),
          Effect.provideService(ProcessTracker, { ...tracker, terminate: () => Effect.succeed([]) }),
          Effect.provideService(Worktrees, {
            ...worktrees,
            release: (worktree) =>
              Effect.succeed({ ...worktree, removed: !keptBecause.length, keptBecause, commitsAhead: 0 }),
          }),
        )
      expect(notOk(yield* fixWith([]))).toEqual(["processes problem", "workers problem"])
      expect(JSON.stringify(yield* fixWith(["git won't remove it"]))).toContain(
        "The repair failed: git won't remove it.",
      )
      expect(notOk(yield* examine(true))).toEqual(["processes fixed", "workers fixed"])
    }).pipe(Effect.provide(machine())),
  )

  it.live("leaves alone the worker of an agent that only a newer muster knows", () =>
    Effect.gen(function* () {
      yield* (yield* EventLog).append([{ type: "worker_started", worker_id: ADA, data: { agent_type: "third" } }])
      yield* write(`${HOME}/workers/${ADA}/launch.json`)
      yield* start(marked(ADA))
      expect([notOk(yield* examine(true)), (yield* living).length]).toEqual([[], 1])
    }).pipe(Effect.provide(machine())),
  )
})

it.effect("names a damaged task until it is cancelled", () =>
  Effect.gen(function* () {
    const [store, task] = [yield* TaskStore, sampleTask("prices", { isDamaged: true, error: "Its row is damaged." })]
    yield* store.add([task, sampleTask("total")])
    const finding = { check: "backlog", status: "problem", message: "prices: Its row is damaged.", fixable: false }
    expect((yield* examine()).findings).toContainEqual(finding)
    yield* store.update({ ...task, state: "cancelled" })
    expect(notOk(yield* examine())).toEqual([])
  }).pipe(Effect.provide(machine())),
)
