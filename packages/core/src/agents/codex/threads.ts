import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { forEachLine, parseLine } from "../../system/lines.ts"
import { ProcessTracker, WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import type { AgentTerminal, AgentTurns, Lookup, SessionLocation } from "../abilities.ts"
import { type JsonObject, object } from "../json.ts"
import { findRollout } from "./rollouts.ts"
import { signals } from "./signals.ts"

/** Which threads a Codex process has, as its open files tell: a lock from start-up, a rollout from the first prompt. */

const LOCK = /^(.*)\/thread-writer-locks\/([\da-f-]{36})\.lock$/
/** Enough of a rollout's end to hold the record that ends its last turn. */
const TAIL_BYTES = 2 ** 20

interface Thread extends SessionLocation {
  readonly home: string
}

/** Newest first: ids are ordered by time. After `/new` the old thread stays open too. */
export const threadsOf = (pid: number): Lookup<ReadonlyArray<Thread>, never> =>
  Effect.map(
    Effect.flatMap(ProcessTracker, (processes) => processes.inspect(pid)),
    ({ openFiles }) => {
      const files = openFiles.toSorted().reverse()
      return files.flatMap((file) => {
        const [, home, id] = LOCK.exec(file) ?? []
        if (home === undefined || id === undefined) return []
        return { home, id, transcriptPath: files.find((path) => path.includes(id) && path.endsWith(".jsonl")) }
      })
    },
  )

/** A `side` conversation is one that a person opened with `/side`, next to the main one. */
const kindOf = ({ transcriptPath }: SessionLocation): Lookup<"main" | "subagent" | "side"> =>
  Effect.gen(function* () {
    let meta: JsonObject = {}
    if (transcriptPath === undefined) return "main"
    yield* forEachLine(transcriptPath, 0, (line) => {
      meta = object(object(parseLine(line)).payload)
      return false
    })
    return "subagent" in object(meta.source) ? "subagent" : meta.thread_source === "tui_side_chat" ? "side" : "main"
  })

const isSubagent = (thread: SessionLocation): Lookup<boolean> =>
  Effect.map(kindOf(thread), (kind) => kind === "subagent")

const isMain = (thread: SessionLocation): Lookup<boolean> => Effect.map(kindOf(thread), (kind) => kind === "main")

/** Those that can be a worker's session, newest first. */
export const mainThreads = (threads: ReadonlyArray<Thread>): Lookup<ReadonlyArray<Thread>> =>
  threads.length < 2 ? Effect.succeed(threads) : Effect.filter(threads, isMain)

const DAEMON =
  "This Codex runs through its shared daemon, so muster can't tell its session, confirm a message or end its turn. " +
  "Quit it and run `muster spawn --resume SESSION`, or start it with `codex --no-daemon`."

export const locate: AgentTerminal["locate"] = (tree, home) =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    // The pane that started the daemon may still have it as a child, holding the threads of other panes too.
    const candidates = tree.filter(
      ({ argv }) => /(^|\/)codex[\w-]*$/.test(argv[0] ?? "") && !argv.includes("app-server"),
    )
    for (const { identity, argv } of candidates) {
      const [thread] = yield* mainThreads(yield* threadsOf(identity.pid))
      const found = { process: identity, cwd: (yield* processes.inspect(identity.pid)).cwd ?? "" }
      if (thread) return { ...found, home: thread.home, sessionId: thread.id }
      if (!argv.includes("--no-daemon")) return { ...found, home, sessionId: null, obstacle: DAEMON }
    }
    return undefined
  })

const isInTurn = (path: string): Lookup<boolean> =>
  Effect.gen(function* () {
    const size = (yield* (yield* FileReader).stat(path))?.size ?? 0
    let inTurn = true
    yield* forEachLine(path, Math.max(0, size - TAIL_BYTES), (line) => {
      for (const { kind } of signals(object(parseLine(line)))) {
        if (kind === "started" || kind === "ended") inTurn = kind === "started"
      }
    })
    return inTurn
  })

export const hasBackgroundWork: AgentTerminal["hasBackgroundWork"] = ({ process }) =>
  threadsOf(process.pid).pipe(
    Effect.flatMap(Effect.filter(isSubagent)),
    Effect.flatMap(Effect.exists(({ transcriptPath }) => isInTurn(transcriptPath ?? ""))),
  )

export const subagentTranscripts: AgentTurns["subagentTranscripts"] = (_path, root) =>
  Effect.flatMap(ProcessTracker, (processes) => processes.tree(root)).pipe(
    Effect.flatMap(Effect.forEach(({ identity }) => threadsOf(identity.pid))),
    Effect.map((threads) => threads.flat().flatMap(({ transcriptPath }) => transcriptPath ?? [])),
  )

/** Codex 0.177 keeps a snapshot of each thread's shell variables, which a crash leaves behind. They name the worker. */
export const laterSessions: AgentTerminal["laterSessions"] = (record, home) =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const marker = new RegExp(`\\b${WORKER_VARIABLE}=["']?${record.session_id}\\b`)
    const sessions: Array<SessionLocation> = []
    for (const name of (yield* files.list(`${home}/shell_snapshots`)).map(({ name }) => name).sort()) {
      const [id = "", madeAtNs] = name.split(".")
      if (id <= (record.agent_session_id ?? "") || !(Number(madeAtNs) / 1e6 > Date.parse(record.created_at))) continue
      if (!marker.test((yield* files.readText(`${home}/shell_snapshots/${name}`)) ?? "")) continue
      const session = { id, transcriptPath: yield* findRollout(home, id) }
      if (session.transcriptPath !== undefined && (yield* isMain(session))) sessions.push(session)
    }
    return sessions
  })

export const isOpen: AgentTurns["isOpen"] = (home, sessionId) =>
  Effect.flatMap(ProcessTracker, (processes) =>
    processes.holders([`${home}/thread-writer-locks/${sessionId}.lock`]),
  ).pipe(Effect.map((holders) => holders.flat().length > 0))
