import type { FileSystem } from "@effect/platform"
import { type FileError, LaunchError, type WorkerId, type WorkerRecord } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Agent } from "../../../agents/Agent.ts"
import type { Agents } from "../../../agents/Agents.ts"
import type { AgentProtocol } from "../../../agents/protocol.ts"
import { WIRES } from "../../../agents/wires.ts"
import { Settings } from "../../../settings/Settings.ts"
import { FileReader } from "../../../system/FileReader.ts"
import { makePrivateFolder, removePrivate, writePrivate } from "../../../system/privateFiles.ts"
import { ProcessLauncher } from "../../../system/ProcessLauncher.ts"
import { nowIso } from "../../../time.ts"
import { randomHex } from "../../names.ts"
import type { Folders, Launching, Sensing } from "../../needs.ts"
import { replies } from "../../store/folder.ts"
import { commit, Ledger } from "../../store/Ledger.ts"
import { type Attempt, outbox, type Outgoing } from "../../store/outbox.ts"
import { amend, homeOf } from "../../store/records.ts"
import { attemptAt, turnHolding } from "../../store/trace.ts"
import type { SystemError } from "../../Workers.ts"
import { endWriters } from "../headless/sense.ts"
import { prepareLaunch } from "../launch.ts"
import { endProcesses, found, hasLeft, type Observation, type Trail, type WorkerRuntime } from "../WorkerRuntime.ts"
import { type Assignment, type Order, relayFilesOf, type Status } from "./files.ts"
import { RelayProgram } from "./RelayProgram.ts"
import { senseProtocol, statusOf } from "./sense.ts"

const START_SECONDS = 15
/** The relay itself ends an agent that ignores an interrupt, well before this. */
const INTERRUPT_PATIENCE = "20 seconds"

type Starting<A = void> = Effect.Effect<A, LaunchError | SystemError, Launching>

/** A message's order has the message's id for a name. */
const give = (
  id: WorkerId,
  name: string,
  order: Order,
): Effect.Effect<void, FileError, FileSystem.FileSystem | Settings> =>
  Effect.flatMap(relayFilesOf(id), ({ orders }) => writePrivate(`${orders}/${name}.json`, JSON.stringify(order)))

const endRemains = ({ session_id: id }: WorkerRecord): Effect.Effect<void, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { phase } = yield* statusOf(id)
    if (phase !== "new" && phase !== "over") yield* endWriters(id, (yield* relayFilesOf(id)).stderr)
  })

/** Lays a new relay's files out, and gives what starts it. */
const prepareRelay = (agent: Agent, protocol: AgentProtocol, record: WorkerRecord): Starting<Starting> =>
  Effect.gen(function* () {
    const { session_id: id, transcript_path: path } = record
    const relay = yield* RelayProgram
    const { program, saved } = yield* prepareLaunch(record, protocol.launchArguments)
    const job: Assignment = {
      argv: program.argv,
      cwd: program.cwd,
      wire: protocol.wire,
      agent: agent.name,
      label: agent.label,
      resume: path === null ? null : record.agent_session_id,
      model: protocol.namesModel ? undefined : saved.model,
      permissions: saved.skipPermissions ? "allow" : record.asks ? "ask" : "refuse",
      startSeconds:
        (yield* Settings.current).agents[agent.name]?.start_seconds ?? protocol.startSeconds ?? START_SECONDS,
      isContained: record.sandbox,
      nonce: yield* randomHex,
      transcripts: protocol.isTranscribed ? { folder: `${yield* homeOf(record)}/sessions`, path } : undefined,
    }
    yield* endRemains(record)
    const files = yield* relayFilesOf(id)
    const { heard, written } = yield* statusOf(id)
    const status: Status = { phase: "new", heard, written }
    yield* Effect.all([removePrivate(files.orders), removePrivate(files.stderr), makePrivateFolder(files.orders)])
    yield* Effect.all([
      writePrivate(files.job, JSON.stringify(job)),
      writePrivate(files.status, JSON.stringify(status)),
    ])
    return (yield* ProcessLauncher)
      .detach({ ...program, argv: [...relay, files.folder] }, { stderr: files.stderr })
      .pipe(
        Effect.flatMap((process) => amend(id, { process })),
        Effect.catchTag("ProcessError", ({ message }) => new LaunchError({ message })),
      )
  })

const handOver = (agent: Agent, protocol: AgentProtocol, { record }: Observation, message: Outgoing): Starting =>
  Effect.gen(function* () {
    const { session_id: id, open_turn, process } = record
    const start = process === null ? yield* prepareRelay(agent, protocol, record) : Effect.void
    const attempt = yield* attemptAt(record, open_turn !== null)
    yield* outbox.write(id, message.id, { ...message, attempt: { ...attempt, typed: true } })
    if (open_turn !== null) return yield* give(id, message.id, { kind: "steer", message, turn: open_turn })
    yield* give(id, message.id, { kind: "prompt", message })
    const ledger = new Ledger(record, yield* Clock.currentTimeMillis)
    ledger.startTurn(message.id, ledger.now, { transcript_offset: attempt.size })
    if (yield* commit([ledger])) yield* start
  }).pipe(Effect.uninterruptible)

const trailOf = (
  { isTranscribed }: AgentProtocol,
  { record }: Observation,
  message: Outgoing,
  attempt: Attempt,
): Effect.Effect<Trail, SystemError, Agents | Folders> =>
  Effect.gen(function* () {
    const { session_id: id, open_turn, last_turn, process, cut_off } = record
    // A relay saves its status before it removes an order.
    const isOrdered = yield* (yield* FileReader).stat(`${(yield* relayFilesOf(id)).orders}/${message.id}.json`)
    const { heard, written, turn: latest } = yield* statusOf(id)
    const [, turn] = heard.findLast(([heardId]) => heardId === message.id) ?? []
    // An agent with a transcript of its own answers before it has written there, and a crash in between loses the message.
    const isSafe = isTranscribed || message.command || (turn !== open_turn && !cut_off)
    if (turn !== undefined && (isSafe || (yield* turnHolding(record, message.text, attempt)) !== undefined))
      return { kind: "recorded", turn }
    const isSent = latest?.sent.includes(message.id) && (open_turn !== null || latest.id !== last_turn)
    if (open_turn === message.id || (process !== null && (isOrdered || isSent))) return { kind: "pending" }
    const reply = last_turn === message.id ? yield* replies.read(id, message.id) : undefined
    // With no transcript of the agent's own to show that it never arrived, sending it again could have it done twice.
    if (reply?.cutOff && isTranscribed && written === message.id)
      return { kind: "refused", cause: "The agent ended before it showed whether it had the message." }
    if (reply === undefined || reply.cutOff) return { kind: "lost" }
    const cause =
      reply.outcome === "failed" ? reply.text : "The turn was interrupted before the agent took the message."
    return { kind: "refused", cause }
  })

/** A relay holds the agent while a turn runs. Between turns there is none for long, unless the session needs it. */
export const protocolRuntime = (agent: Agent, protocol: AgentProtocol): WorkerRuntime => {
  const { lingers, steers } = WIRES[protocol.wire]
  return {
    launch: (record) =>
      lingers
        ? Effect.uninterruptible(Effect.flatten(prepareRelay(agent, protocol, record)))
        : Effect.flatMap(nowIso, (now) => amend(record.session_id, { worker_state: "idle", state_since: now })),
    sense: (ledger) => Effect.map(senseProtocol(ledger, protocol), found),
    objectionTo: ({ command, args, newSession }) => {
      if (args || newSession) return `This ${agent.label} takes no arguments and no new session with a message.`
      const takesCommands = agent.headless === undefined || agent.headless.takesCommands
      return command && !takesCommands ? `A headless ${agent.label} has no slash commands.` : undefined
    },
    steers,
    takesReason: steers,
    deliver: (seen, message) => handOver(agent, protocol, seen, message),
    trail: (seen, message, attempt) => trailOf(protocol, seen, message, attempt),
    answer: ({ record, dialog }, _steps, decision) =>
      give(record.session_id, "answer", { kind: "answer", request: dialog?.identity ?? "", decision }),
    interrupt: ({ record: { session_id: id, open_turn: turn } }, until) =>
      Effect.andThen(give(id, "interrupt", { kind: "interrupt", turn }), until(hasLeft(turn), INTERRUPT_PATIENCE)),
    endRemains,
    stop: endProcesses,
  }
}
