// Runs several schedulers, each a machine with its own connection, and prints the name of each task that one merges.
// `Tasks` and its store are the real ones. The agents and git are simulated: a turn and a merge take no time.
import { type Worker, WorkerId } from "@muster/contracts"
import {
  layerAgents,
  layerTasks,
  Merging,
  ProcessLauncher,
  ProcessTracker,
  Targets,
  Tasks,
  Workers,
} from "@muster/core"
import * as Testing from "@muster/core/testing/index"
import { layerTaskStore } from "@muster/node"
import { Effect, Layer, Stream } from "effect"

const [database = "", count = "1"] = process.argv.slice(2)

const reply = { text: "Done.", outcome: "completed", denials: [] } as const

function simulated(): Layer.Layer<Workers | Merging | Targets> {
  const open = new Map<string, Worker>()
  const workerNamed = (name: string, now = new Date().toISOString()): Worker => ({
    ...{ id: WorkerId.make(name), name, agent: "claude", mode: "headless", state: "idle", waitingFor: null },
    ...{ evidence: { source: "log", detail: "" }, cwd: "/", project: "/", sessionId: null, transcriptPath: null },
    ...{ terminalId: null, worktree: null, swarm: null, issueId: null, note: null, lastError: null, queued: [] },
    ...{ stuck: false, createdAt: now, stateSince: now, lastActivityAt: now },
  })
  return Layer.mergeAll(
    Layer.mock(Workers, {
      spawn: ({ name = "" } = {}) =>
        Effect.sync(() => {
          console.log(`started ${name}`)
          open.set(name, workerNamed(name))
          return { worker: workerNamed(name), warnings: [] }
        }),
      list: () => Effect.sync(() => [...open.values()]),
      wait: (ids) =>
        Effect.succeed({
          workers: [],
          replies: Object.fromEntries([...ids].map((id) => [id, reply])),
          timedOut: false,
        }),
      watch: () => Stream.never,
    }),
    Layer.mock(Merging, {
      commit: (name) => Effect.succeed(name),
      landed: () => Effect.succeed(null),
      merge: ([name = ""], { guard } = {}) =>
        Effect.map(Effect.isSuccess(guard?.(name) ?? Effect.void), (isAllowed) => {
          if (isAllowed && open.delete(name)) console.log(`merged ${name}`)
          const status = isAllowed ? "merged" : "blocked"
          return [{ worker: name, status, into: "main", commit: name, conflicts: [], output: null, reason: null }]
        }),
    }),
    Layer.succeed(Targets, {
      locate: () => Effect.succeed({ project: "shop", top: "/shop", within: "", branch: "main" }),
      tip: () => Effect.succeed("tip"),
      holds: () => Effect.succeed(false),
    }),
  )
}

const machine = (): Layer.Layer<Tasks> =>
  layerTasks().pipe(
    Layer.provide([simulated(), layerTaskStore, Layer.mock(ProcessLauncher, {}), Layer.mock(ProcessTracker, {})]),
    Layer.provide([Testing.layerSessionRegistryMemory, Testing.layerFileLockMemory]),
    Layer.provide([
      layerAgents(),
      Testing.layerFilesMemory,
      Testing.layerSettingsMemory({ overrides: { tasks: { database } } }),
      Testing.Host.layerMemory(),
    ]),
    Layer.fresh,
  )

// Each waits for the line that starts all of them, and stays until the pipe closes.
console.log("ready")
process.stdin
  .on("end", () => process.exit())
  .once("data", () => {
    for (let at = 0; at < Number(count); at++)
      void Effect.runPromise(
        Effect.provide(
          Effect.flatMap(Tasks, ({ run }) => run({ follow: true })),
          machine(),
        ),
      )
  })
