import { type Adoptable, LaunchError, type ProcessIdentity, SessionId, type Worker, WorkerId } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal, Live, Located, Lookup } from "../../agents/abilities.ts"
import type { Agent } from "../../agents/Agent.ts"
import { agentHome, allAgents } from "../../agents/Agents.ts"
import { summarize } from "../../agents/dialogs.ts"
import { followerOf } from "../../agents/histories.ts"
import { findMenu } from "../../agents/menus.ts"
import { parseScreen, type Screen, squeeze } from "../../agents/screen.ts"
import { projectRoot } from "../../history/projectRoot.ts"
import { newRecord } from "../../registry/record.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { hasEnded, isOpen } from "../../registry/states.ts"
import { type ProcessInfo, ProcessTracker } from "../../system/ProcessTracker.ts"
import { type Pane, TerminalBackend } from "../../system/TerminalBackend.ts"
import { nowIso } from "../../time.ts"
import { ensureRunner, type Sending } from "../messages/runner.ts"
import { checkName, randomHex } from "../names.ts"
import type { Observing, Sensing } from "../needs.ts"
import { observe, reconcile } from "../observe/reconcile.ts"
import { saveLaunch } from "../runtimes/launch.ts"
import { withWorkerLock } from "../store/folder.ts"
import { extendTrace, traceFrom } from "../store/trace.ts"
import type { SpawnError, SystemError } from "../Workers.ts"
import { register } from "./register.ts"

/** Room for a command and its reason, where no rule marks the top of a dialog. */
const HEADING_LINES = 12

const STARTING: Live = { state: "starting", evidence: { source: "process", detail: "it has no session yet" } }

/** The dialog in the pane of an agent that is no worker. With no records to go by, this is only what the screen says. */
const askedOn = (ui: AgentTerminal, screen: Screen, isStarting: boolean): Lookup<Adoptable["waitingFor"]> =>
  Effect.gen(function* () {
    const menu = ui.inputBox(screen) === undefined ? findMenu(screen) : undefined
    if (menu === undefined) return undefined
    const { lines } = screen
    const rule = lines.findLastIndex((line, at) => at < menu.top && /^[─▔]{3,}/.test(line))
    const top = rule === -1 ? Math.max(0, menu.top - HEADING_LINES) : rule + 1
    const heading = lines.slice(top, menu.top).filter((line) => squeeze(line) !== "")
    const nothing = { box: undefined, pending: [], folder: "", transcriptPath: null }
    const view = { ...nothing, screen, live: STARTING, subagentTranscripts: Effect.succeed([]) }
    const known = isStarting ? yield* ui.dialog(view) : undefined
    return { summary: known?.summary ?? summarize(heading.join(" ")), screen: lines.slice(top).join("\n") }
  })

interface Stranger extends Located {
  readonly agent: Agent
  readonly pane: Pane
  readonly root: ProcessIdentity
  readonly options: ReadonlyArray<string>
  /** It is known only by its program's name, and counts only while it shows a dialog. */
  readonly isStarting?: boolean
}

const NOT_STARTED = "It has no session yet. Answer what it asks in its pane, and then adopt it."

/** The second word counts too, since a script comes after its interpreter. */
const isNamed = ({ argv }: ProcessInfo, { name, program = name }: Agent): boolean =>
  argv.slice(0, 2).some((word) => word.split("/").at(-1) === program)

/** Before its start-up dialogs are answered, an agent writes nothing by which `locate` would know it. */
const startingIn = (
  tree: ReadonlyArray<ProcessInfo>,
  place: Pick<Stranger, "pane" | "root">,
): Effect.Effect<ReadonlyArray<Stranger>, SystemError, Sensing> =>
  Effect.gen(function* () {
    const agents = (yield* allAgents).filter(({ terminal }) => terminal)
    for (const process of tree) {
      const agent = agents.find((one) => isNamed(process, one))
      if (agent === undefined) continue
      const { cwd = "" } = yield* (yield* ProcessTracker).inspect(process.identity.pid)
      const located = { process: process.identity, home: yield* agentHome(agent), cwd, sessionId: null }
      return [{ ...located, ...place, agent, options: [], obstacle: NOT_STARTED, isStarting: true }]
    }
    return []
  })

/** An agent can run the other as a tool: the pane's own is the one nearest to its shell. */
const agentIn = (
  pane: Pane,
  ours: ReadonlySet<number | undefined>,
): Effect.Effect<ReadonlyArray<Stranger>, SystemError, Sensing> =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    // A tree takes a look at every process, which for each of many workers would add up.
    const root = ours.has(pane.pid) ? undefined : yield* processes.identify(pane.pid)
    if (root === undefined) return []
    const tree = yield* processes.tree(root)
    for (const process of tree) {
      if (ours.has(process.identity.pid)) return []
      for (const agent of yield* allAgents) {
        const ui = agent.terminal
        const located = ui && (yield* ui.locate([process], yield* agentHome(agent), pane.title))
        if (!ui || located === undefined) continue
        const options = process.isArgvGuessed ? [] : ui.lastingOptions(process.argv)
        return [{ ...located, agent, pane, root, options }]
      }
    }
    return yield* startingIn(tree, { pane, root })
  })

const strangers: Effect.Effect<ReadonlyArray<Stranger>, SystemError, Observing> = Effect.gen(function* () {
  const terminal = yield* TerminalBackend
  if (!(yield* terminal.isAvailable)) return []
  const running = (yield* reconcile(isOpen)).filter((seen) => !hasEnded(seen))
  const ours = new Set(running.map(({ record }) => (record.adopted ? record.agent_process : record.process)?.pid))
  return (yield* Effect.forEach(yield* terminal.list(null), (pane) => agentIn(pane, ours))).flat()
})

export const discover: Effect.Effect<ReadonlyArray<Adoptable>, SystemError, Observing> = Effect.gen(function* () {
  const terminal = yield* TerminalBackend
  const found: Array<Adoptable> = []
  for (const { pane, agent, process, cwd, sessionId, obstacle, isStarting = false } of yield* strangers) {
    // Its pane may have closed since it was listed.
    const [capture = ""] = yield* Effect.orElseSucceed(terminal.capture([pane]), () => [])
    const waitingFor = agent.terminal && (yield* askedOn(agent.terminal, parseScreen(capture), isStarting))
    if (isStarting && waitingFor === undefined) continue
    found.push({
      terminalId: pane.id,
      agent: agent.name,
      pid: process.pid,
      cwd,
      sessionId: sessionId === null ? null : SessionId.make(sessionId),
      obstacle: obstacle ?? null,
      ...(waitingFor && { waitingFor }),
    })
  }
  return found
})

/** A stopped worker whose session the pane holds comes back, under its own id and name. */
export const adopt = (
  terminalId: string,
  { name }: { readonly name?: string } = {},
): Effect.Effect<Worker, SpawnError, Sending> =>
  Effect.gen(function* () {
    if (name !== undefined) yield* checkName(name)
    const stranger = (yield* strangers).find(({ pane }) => pane.id === terminalId || pane.id.endsWith(`:${terminalId}`))
    if (stranger?.sessionId == null) {
      if (stranger?.obstacle) return yield* new LaunchError({ message: stranger.obstacle })
      return yield* new LaunchError({
        message: `${terminalId} holds no agent to adopt, or is a worker already.`,
        advice: [{ action: "adopt", to: "list those that can be" }],
      })
    }
    const { agent, pane, home, cwd, sessionId } = stranger
    const former = (yield* (yield* SessionRegistry).list).find(
      (record) => record.worker_state === "stopped" && record.agent_session_id === sessionId,
    )
    const id = former?.session_id ?? WorkerId.make(yield* randomHex)
    const path = yield* followerOf(agent).findTranscript(home, cwd, sessionId)
    const logged = traceFrom(former && former.transcript_path === path ? former.transcript_offset : 0)
    const { open, offset } = path === undefined ? logged : yield* extendTrace({ agent_type: agent.name }, path, logged)
    const { env, startedAt = 0 } = yield* (yield* ProcessTracker).inspect(stranger.process.pid)
    const now = yield* nowIso
    const record = newRecord({
      project_path: cwd,
      project_root: yield* projectRoot(cwd),
      created_at: now,
      ...former,
      session_id: id,
      agent_type: agent.name,
      agent_home: home,
      mode: "terminal",
      adopted: true,
      worker_state: "idle",
      state_since: now,
      last_activity: now,
      terminal_id: pane.id,
      terminal_server: pane.server,
      process: stranger.root,
      agent_process: stranger.process,
      agent_session_id: SessionId.make(sessionId),
      transcript_path: path ?? null,
      // A turn that is running becomes the worker's first. One that an earlier process died in has no end on record.
      transcript_offset: open && open.lastSignalAt > startedAt ? open.opened.start : offset,
    })
    yield* register(former ? "worker_resumed" : "worker_started", record, name ?? former?.name)
    const launch = {
      args: stranger.options,
      namesHome: Boolean(env[agent.home.variable ?? ""]),
    }
    if (!former) yield* withWorkerLock(id, saveLaunch(id, launch))
    const { worker } = yield* observe(id)
    yield* ensureRunner(id)
    return worker
  })
