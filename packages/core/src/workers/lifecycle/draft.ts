import { Path } from "@effect/platform"
import {
  type Advice,
  advise,
  InvalidInputError,
  LaunchError,
  type Session,
  type SpawnRequest,
  WorkerId,
  type WorkerMode,
  type WorkerRecord,
} from "@muster/contracts"
import { Effect, Struct } from "effect"
import { agentHome, agentNamed } from "../../agents/Agents.ts"
import { AgentSessionScanner } from "../../history/AgentSessionScanner.ts"
import { projectRoot } from "../../history/projectRoot.ts"
import { homesOf } from "../../history/scan/inventory.ts"
import { newRecord } from "../../registry/record.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { requireSandbox } from "../../sandbox/contain.ts"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { TerminalBackend } from "../../system/TerminalBackend.ts"
import { nowIso } from "../../time.ts"
import { notARepository } from "../../worktrees/repository.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { checkBudget } from "../budget.ts"
import { checkName, randomHex } from "../names.ts"
import type { Launching } from "../needs.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import { commandOf, existingDirectory } from "../runtimes/launch.ts"
import { checkMessage } from "../store/outbox.ts"
import { sizeOf } from "../store/trace.ts"
import { worktreeOf } from "../view.ts"
import type { SpawnError } from "../Workers.ts"
import { checkSessionFree } from "./start.ts"

/** What a spawn checks before anything is made. */

/** What to do if a session's folder is gone. */
const adviceFor = ({ id }: Session): Effect.Effect<ReadonlyArray<Advice>, SpawnError, SessionRegistry> =>
  Effect.gen(function* () {
    const former = (yield* (yield* SessionRegistry).list).findLast(
      ({ worktree_path, agent_session_id, earlier_sessions = [] }) =>
        worktree_path !== null && [agent_session_id, ...earlier_sessions].includes(id),
    )
    return [
      former
        ? advise("resume", former, { to: "bring back the worker whose worktree it was" })
        : { action: "resume", args: ["WORKER"], to: "make it again, if it was a worker's worktree" },
      { options: { dir: "PATH" }, to: "work in another" },
    ]
  })

const WORKTREE_FIELDS = [
  "worktree_path",
  "main_repo_path",
  "worktree_branch",
  "worktree_base",
  "worktree_target",
  "worktree_start",
] as const

const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })

const sessionToResume = ({
  resume,
  agent,
}: SpawnRequest): Effect.Effect<Session | undefined, SpawnError, AgentSessionScanner> =>
  Effect.gen(function* () {
    if (resume === undefined) return undefined
    const session = yield* Effect.mapError(
      (yield* AgentSessionScanner).find(resume),
      ({ message, advice }) => new LaunchError({ message, advice }),
    )
    if (session.subagent)
      return yield* invalid(
        `${session.id} is a subagent, which can't run by itself. Resume the session that started it.`,
      )
    if (agent !== undefined && agent !== session.agent)
      return yield* invalid(`Session ${session.id} belongs to ${session.agent}, not ${agent}.`)
    return session
  })

/** Spells `from` out: the other worker's directory, commit and target. */
export const withOrigin = (
  request: SpawnRequest,
): Effect.Effect<SpawnRequest, SpawnError, SessionRegistry | FileReader> =>
  Effect.gen(function* () {
    const { from, checkout, base, branch, dir, into } = request
    if (checkout !== undefined && (from ?? base ?? branch) !== undefined)
      return yield* invalid("--checkout goes on with a branch as it is, so it takes no --from, --base or --branch.")
    if (request.takeOver !== undefined)
      return {
        ...request,
        dir: (yield* (yield* SessionRegistry).resolve(request.takeOver)).project_path,
        worktree: false,
      }
    if (from === undefined) return request
    if ((base ?? dir) !== undefined)
      return yield* invalid("--from says where to start, so it takes no --base or --dir.")
    const other = yield* (yield* SessionRegistry).resolve(from)
    const worktree = worktreeOf(other)
    if (worktree === null) return yield* invalid(`${other.name} has no worktree, so it has no work to start from.`)
    const isThere = (yield* (yield* FileReader).stat(other.project_path)) !== undefined
    const start = isThere ? { dir: other.project_path, base: "HEAD" } : { dir: worktree.repo, base: worktree.branch }
    return { ...request, ...start, into: into ?? worktree.target }
  })

/** Checks the request against the machine, and drafts the worker's record. Nothing is made yet. */
export const draft = (
  request: SpawnRequest,
  wanted: WorkerMode | undefined,
): Effect.Effect<WorkerRecord, SpawnError, Launching | AgentSessionScanner> =>
  Effect.gen(function* () {
    if (request.prompt !== undefined) yield* checkMessage(request.prompt)
    if (request.name !== undefined) yield* checkName(request.name)
    // The agent would take it for a prompt, at this launch and at every later one.
    if (request.args?.[0]?.startsWith("-") === false)
      return yield* invalid("The agent's arguments must start with an option. A prompt goes before the `--`.")
    const session = yield* sessionToResume(request)
    const agent = yield* agentNamed(session?.agent ?? request.agent ?? (yield* Settings.current).defaults.agent_type)
    const sandbox = request.sandbox ?? (request.readOnly === true && (yield* Settings.current).sandbox.enabled)
    if (sandbox && wanted === "foreground") return yield* invalid("A contained worker is headless.")
    if (sandbox) yield* requireSandbox([{ options: { sandbox: false }, to: "run it with all of your rights" }])
    const mode = sandbox
      ? "headless"
      : (wanted ?? (agent.terminal && (yield* (yield* TerminalBackend).isAvailable) ? "terminal" : "headless"))
    // Where nobody said headless, an agent that has no other way asks as it would in a terminal.
    const asks =
      mode === "headless" && (request.ask ?? (wanted === undefined && !sandbox && !agent.terminal && !agent.headless))
    yield* Effect.mapError(
      runtimeOf({ agent_type: agent.name, mode, asks }),
      ({ message, advice }) => new InvalidInputError({ message, advice }),
    )
    yield* commandOf(agent)
    yield* checkBudget(request.budget, agent)
    const advice = session && request.dir === undefined ? yield* adviceFor(session) : undefined
    const dir = yield* existingDirectory((yield* makeResolvePath)(request.dir ?? session?.cwd ?? "."), advice)
    // A headless agent has no lasting process that would tell which home it was given.
    const ownHome = request.env?.[agent.home.variable ?? ""]
    const homes = session ? yield* Effect.orElseSucceed(homesOf(agent), () => []) : []
    const home = homes.find((it) => session?.transcriptPath.startsWith(`${it}/`)) ?? (yield* agentHome(agent))
    const now = yield* nowIso
    const before =
      request.takeOver === undefined ? undefined : yield* (yield* SessionRegistry).resolve(request.takeOver)
    const record = newRecord({
      ...(before && Struct.pick(before, ...WORKTREE_FIELDS)),
      ...(sandbox && { sandbox }),
      ...(request.readOnly && { read_only: true }),
      session_id: WorkerId.make(yield* randomHex),
      project_path: dir,
      project_root: yield* projectRoot(dir),
      created_at: now,
      last_activity: now,
      state_since: now,
      agent_type: agent.name,
      agent_home: ownHome ? (yield* Path.Path).resolve(dir, ownHome) : home,
      mode,
      ...(asks && { asks }),
      worker_state: "starting",
      coordinator_annotation: request.note ?? null,
      budget_usd: request.budget,
      issue_id: request.issueId ?? null,
      swarm: request.swarm ?? null,
      agent_session_id: session?.id ?? null,
      transcript_path: session?.transcriptPath ?? null,
      transcript_offset: yield* sizeOf(session?.transcriptPath ?? null),
    })
    yield* checkSessionFree(record)
    return record
  })

export const wantsWorktree = (
  request: SpawnRequest,
  dir: string,
): Effect.Effect<boolean, SpawnError, Settings | Worktrees> =>
  Effect.gen(function* () {
    const isAsked =
      request.worktree === true || (request.branch ?? request.base ?? request.checkout ?? request.into) !== undefined
    if (isAsked && (request.worktree === false || request.resume !== undefined)) {
      return yield* invalid(
        "A branch or base needs a new worktree, which a resumed session or --no-worktree rules out.",
      )
    }
    const { isRepository } = yield* Worktrees
    if (isAsked) return (yield* isRepository(dir)) || (yield* notARepository(dir))
    if (request.worktree === false || request.resume !== undefined || request.swarm !== undefined) return false
    return (yield* Settings.current).defaults.use_worktree && (yield* isRepository(dir))
  })
