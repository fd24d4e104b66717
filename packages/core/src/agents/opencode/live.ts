import { ProcessError, type ProcessIdentity } from "@muster/contracts"
import { Effect } from "effect"
import type { LocalHttp, LocalServer } from "../../system/LocalHttp.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { AgentTerminal, Live, Lookup, Probe, SessionLocation } from "../abilities.ts"
import { array, type JsonObject, number, object, string } from "../json.ts"
import { optionValue } from "../options.ts"
import { openRequest } from "./requests.ts"
import { ask, serverOf } from "./server.ts"
import { findTranscript, opencodeHome, sessionAt } from "./sessions.ts"

const PROGRAM = /(^|\/)\.?opencode(\.exe|-wrapped)?$/
const TITLE_LENGTH = 40
/** It records a prompt before it says that it is busy. */
const TAKES_UP_MS = 5000

export interface Running {
  readonly server: LocalServer
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  readonly startedAt: number
}

/** None of it changes while the process lives, and finding it takes a look at every process. */
const known = new Map<string, Running>()
const MOST_KNOWN = 1000

export const runningAs = (process: ProcessIdentity): Lookup<Running> =>
  Effect.gen(function* () {
    const key = JSON.stringify(process)
    const remembered = known.get(key)
    if (remembered) return remembered
    const processes = yield* ProcessTracker
    const argv = (yield* processes.tree(process))[0]?.argv ?? []
    const { env, cwd = "", startedAt = 0 } = yield* processes.inspect(process.pid)
    const server = serverOf(argv, env)
    if (!server) return yield* new ProcessError({ message: "OpenCode's port is not known." })
    if (known.size >= MOST_KNOWN) known.clear()
    known.set(key, { server, argv, cwd, startedAt })
    return { server, argv, cwd, startedAt }
  })

const isShownAs = (title: string | undefined, { title: name }: JsonObject): boolean =>
  typeof name === "string" &&
  title === `OC | ${name.length > TITLE_LENGTH ? `${name.slice(0, TITLE_LENGTH - 3)}…` : name}`

/** The folder's own sessions, the latest first. */
const sessionsOf = ({ server, cwd }: Running): Effect.Effect<ReadonlyArray<JsonObject>, ProcessError, LocalHttp> =>
  Effect.map(ask(server, `/session?roots=true&directory=${encodeURIComponent(cwd)}`), (all) => array(all).map(object))

export const locate: AgentTerminal["locate"] = (tree, expectedHome, title) =>
  Effect.gen(function* () {
    const found = tree.find(({ argv }) => PROGRAM.test(argv[0] ?? ""))
    if (found === undefined) return undefined
    const { identity: process, argv } = found
    const { env, cwd = "" } = yield* (yield* ProcessTracker).inspect(process.pid)
    const home = env[opencodeHome.variable] || (env.HOME ? env.HOME + opencodeHome.fallback.slice(1) : expectedHome)
    const located = { process, home, cwd, sessionId: null }
    if (!serverOf(argv, env))
      return { ...located, obstacle: "This OpenCode has no --port. Quit it, and use `muster spawn --resume SESSION`." }
    if (title === undefined) return located
    const all = yield* Effect.orElseSucceed(Effect.flatMap(runningAs(process), sessionsOf), () => [])
    const [shown, other] = all.filter((session) => isShownAs(title, session))
    return shown && !other
      ? { ...located, sessionId: String(shown.id) }
      : { ...located, obstacle: "Its pane's title doesn't tell which session this OpenCode shows." }
  })

/** The worker's session, unless its process works in another or its pane shows another. */
const sessionOf = (probe: Probe, running: Running, busy: ReadonlyArray<string>): Lookup<SessionLocation | undefined> =>
  Effect.gen(function* () {
    const { record, home, title } = probe
    const at = (id: string): Lookup<SessionLocation> =>
      Effect.map(findTranscript(home, id), (transcriptPath) => ({ id, transcriptPath }))
    const named = running.argv.includes("--fork") ? undefined : optionValue(running.argv, /^(-s|--session)$/)
    const id = record.agent_session_id ?? named
    const own = id === undefined ? undefined : yield* at(id)
    if (own && (busy.includes(own.id) || record.open_turn !== null)) return own
    for (const other of yield* Effect.forEach(busy, at)) {
      if (other.transcriptPath && !(yield* sessionAt(other.transcriptPath)).parent) return other
    }
    if (!title?.startsWith("OC | ")) return own
    if (own?.transcriptPath && isShownAs(title, yield* sessionAt(own.transcriptPath))) return own
    const [shown, other] = (yield* sessionsOf(running)).filter((session) => isShownAs(title, session))
    return shown && !other ? yield* at(String(shown.id)) : own
  })

/**
 * When a prompt that nothing answers counts as dropped: an abort took it along, or it names no model. Never while a
 * response is unfinished, since OpenCode 1.19 says idle just before it records an error.
 */
const droppedAt = ({ server }: Running, id: string): Effect.Effect<number | undefined, ProcessError, LocalHttp> =>
  Effect.map(ask(server, `/session/${id}/message?limit=1`), (messages) => {
    const { role, time } = object(object(array(messages)[0]).info)
    return role === "user" ? Number(object(time).created) + TAKES_UP_MS : number(object(time).completed)
  })

const by = (state: Live["state"], detail: string): Live => ({ state, evidence: { source: "process", detail } })

export const sense: AgentTerminal["sense"] = (probe) =>
  Effect.gen(function* () {
    const running = yield* runningAs(probe.process)
    const statuses = object(yield* ask(running.server, "/session/status"))
    const busy = Object.keys(statuses).filter((id) => object(statuses[id]).type !== "idle")
    const session = yield* sessionOf(probe, running, busy)
    if (busy.length === 0) {
      const since = session && probe.record.open_turn !== null ? yield* droppedAt(running, session.id) : undefined
      return { ...by("idle", "its server says idle"), session, since }
    }
    const asked = yield* openRequest(running.server, busy, probe.folder)
    // With --auto the UI approves each request a moment after it is listed.
    if (asked && !(asked.kind === "permission" && running.argv.includes("--auto")))
      return { ...by("waiting", "its server lists a request"), session, dialog: asked }
    const retry = busy.flatMap((id) => string(object(statuses[id]).message) ?? [])[0]
    return { ...by("busy", retry === undefined ? "its server says busy" : `it retries: ${retry}`), session }
  }).pipe(
    Effect.catchTag("ProcessError", ({ message }) =>
      Effect.succeed(by(probe.record.worker_state === "starting" ? "starting" : "unknown", message)),
    ),
  )
