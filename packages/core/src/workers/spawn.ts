import {
  DeliveryError,
  InvalidInputError,
  LaunchError,
  type Session,
  type SpawnRequest,
  type SpawnResult,
  WorkerId,
  type WorkerMode,
  type WorkerRecord,
  WorktreeError,
} from "@muster/contracts"
import { Effect, type Scope } from "effect"
import { DRIVERS } from "../agents/drivers.ts"
import { agentHome, HOMES } from "../agents/homes.ts"
import { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import { projectRoot } from "../history/projectRoot.ts"
import { Settings } from "../settings/Settings.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { TerminalBackend } from "../system/TerminalBackend.ts"
import { nowIso } from "../time.ts"
import { notARepository } from "../worktrees/repository.ts"
import { type BasedWorktree, Worktrees } from "../worktrees/Worktrees.ts"
import { abandon, close } from "./close.ts"
import { countdown, type Task, type TaskContext } from "./context.ts"
import { withWorkerLock } from "./folder.ts"
import { commandOf, existingDirectory, prepareLaunch, saveLaunch } from "./launch.ts"
import { checkName, randomHex } from "./names.ts"
import { observe } from "./observe/reconcile.ts"
import { causeIn, checkMessage, enqueue } from "./outbox.ts"
import { newRecord } from "../registry/record.ts"
import { amend } from "./records.ts"
import { register } from "./register.ts"
import { awaitReply, dispatch } from "./send.ts"
import { checkSessionFree, launch, untilReady } from "./start.ts"
import { sizeOf } from "./trace.ts"
import type { ForegroundWorker, ReplyOptions, SpawnError } from "./Workers.ts"

const FOR_A_SESSION = "If it was a worker's worktree, `muster resume` makes it again. Or name another with --dir."

const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })

const sessionToResume = ({ resume, agent }: SpawnRequest): Task<Session | undefined, SpawnError> =>
  Effect.gen(function* () {
    if (resume === undefined) return undefined
    const session = yield* Effect.mapError(
      (yield* AgentSessionScanner).find(resume),
      ({ message }) => new LaunchError({ message }),
    )
    if (agent !== undefined && agent !== session.agent)
      return yield* invalid(`Session ${session.id} belongs to ${session.agent}, not ${agent}.`)
    return session
  })

/** Checks the request against the machine, and drafts the worker's record. Nothing is made yet. */
const draft = (request: SpawnRequest, mode: WorkerMode): Task<WorkerRecord, SpawnError> =>
  Effect.gen(function* () {
    if (request.prompt !== undefined) yield* checkMessage(request.prompt)
    if (request.name !== undefined) yield* checkName(request.name)
    // The agent would take it for a prompt, at this launch and at every later one.
    if (request.args?.[0]?.startsWith("-") === false)
      return yield* invalid("The agent's arguments must start with an option. A prompt goes before the `--`.")
    const session = yield* sessionToResume(request)
    const agent = session?.agent ?? request.agent ?? (yield* (yield* Settings).current).defaults.agent_type
    yield* commandOf(agent)
    const advice = session && request.dir === undefined ? FOR_A_SESSION : undefined
    const dir = yield* existingDirectory((yield* makeResolvePath)(request.dir ?? session?.cwd ?? "."), advice)
    const now = yield* nowIso
    const record = newRecord({
      session_id: WorkerId.make(yield* randomHex),
      project_path: dir,
      project_root: yield* projectRoot(dir),
      created_at: now,
      last_activity: now,
      state_since: now,
      agent_type: agent,
      agent_home: yield* agentHome(agent),
      mode,
      worker_state: "starting",
      coordinator_annotation: request.note ?? null,
      issue_id: request.issueId ?? null,
      swarm: request.swarm ?? null,
      agent_session_id: session?.id ?? null,
      transcript_path: session?.transcriptPath ?? null,
      transcript_offset: yield* sizeOf(session?.transcriptPath ?? null),
    })
    yield* checkSessionFree(record)
    return record
  })

const wantsWorktree = (request: SpawnRequest, dir: string): Task<boolean, SpawnError> =>
  Effect.gen(function* () {
    const isAsked = request.worktree === true || request.branch !== undefined || request.base !== undefined
    if (isAsked && (request.worktree === false || request.resume !== undefined)) {
      return yield* invalid(
        "A branch or base needs a new worktree, which a resumed session or --no-worktree rules out.",
      )
    }
    const { isRepository } = yield* Worktrees
    if (isAsked) return (yield* isRepository(dir)) || (yield* notARepository(dir))
    if (request.worktree === false || request.resume !== undefined || request.swarm !== undefined) return false
    return (yield* (yield* Settings).current).defaults.use_worktree && (yield* isRepository(dir))
  })

const withWorktree = (
  record: WorkerRecord,
  { branch, base }: SpawnRequest,
): Task<readonly [WorkerRecord, ReadonlyArray<string>], SpawnError> =>
  Effect.gen(function* () {
    const { session_id: workerId, name, project_path: dir } = record
    const fieldsOf = (worktree: BasedWorktree): Partial<WorkerRecord> => ({
      worktree_path: worktree.path,
      main_repo_path: worktree.repo,
      worktree_branch: worktree.branch,
      worktree_base: worktree.base,
    })
    const context = yield* Effect.context<TaskContext>()
    // Logged before it is made, so that a spawn which is killed leaves nothing that `doctor` can't find.
    const onPlanned = (worktree: BasedWorktree): Effect.Effect<void> =>
      amend(workerId, fieldsOf(worktree)).pipe(Effect.provide(context), Effect.ignoreLogged)
    const created = yield* (yield* Worktrees).create({ dir, name, branch, base, workerId, onPlanned })
    const fields = { ...fieldsOf(created.worktree), project_path: created.cwd }
    yield* amend(workerId, fields)
    return [{ ...record, ...fields }, created.warnings]
  })

const worktreeTooSlow = (): WorktreeError =>
  new WorktreeError({
    message: "The timeout ran out before the worktree was set up, so nothing was started. Allow more time.",
    timedOut: true,
  })

/** Saves how the worker is launched, and logs it. Needs the worker's lock. */
const enrol = (record: WorkerRecord, request: SpawnRequest): Task<WorkerRecord, SpawnError> =>
  Effect.gen(function* () {
    const { env = {}, model, plugins = [] } = request
    const { pluginArguments = () => [] } = DRIVERS[record.agent_type]
    const args = [...plugins.flatMap(pluginArguments), ...(request.args ?? [])]
    const skipPermissions = request.skipPermissions ?? (yield* (yield* Settings).current).defaults.skip_permissions
    const namesHome = Boolean((yield* Host).env[HOMES[record.agent_type].variable])
    yield* saveLaunch(record.session_id, { args, env, model, skipPermissions, namesHome })
    return yield* register("worker_started", record, request.name)
  })

const undoneOnFailure = <A, R>(id: WorkerId, work: Task<A, SpawnError, R>): Task<A, SpawnError, R> =>
  Effect.onError(work, () =>
    Effect.catchAll(abandon(id), ({ message }) => Effect.logWarning(`${message} Run \`muster doctor --fix\`.`)),
  ).pipe(
    // The folder that kept the prompt has gone with the rest.
    Effect.catchTag("DeliveryError", ({ message }) => new DeliveryError({ message: causeIn(message) })),
  )

export const spawn = (request: SpawnRequest = {}, options: ReplyOptions = {}): Task<SpawnResult, SpawnError> =>
  Effect.gen(function* () {
    const headless = request.headless ?? !(yield* (yield* TerminalBackend).isAvailable)
    const drafted = yield* draft(request, headless ? "headless" : "terminal")
    const isolated = yield* wantsWorktree(request, drafted.project_path)
    const id = drafted.session_id
    const { prompt: text, trust } = request
    const timeLeft = yield* countdown(options.timeout)
    const start = Effect.gen(function* () {
      const enrolled = yield* enrol(drafted, request)
      const inTime = Effect.timeoutFail({ duration: yield* timeLeft, onTimeout: worktreeTooSlow })
      const [record, warnings] = isolated ? yield* inTime(withWorktree(enrolled, request)) : [enrolled, []]
      const messageId = text === undefined ? undefined : yield* enqueue(id, { text })
      yield* launch(record, request.layout ?? (yield* (yield* Settings).current).defaults.layout)
      const { label, pluginArguments } = DRIVERS[record.agent_type]
      const ignored =
        request.plugins?.length && !pluginArguments ? [`${label} takes no plugin folders, so they were left out.`] : []
      return { warnings: [...warnings, ...ignored], messageId }
    })
    const started = yield* undoneOnFailure(
      id,
      Effect.gen(function* () {
        const { warnings, messageId } = yield* withWorkerLock(id, start)
        const { worker } = yield* untilReady(id, { trust, timeLeft })
        const sent = messageId === undefined ? undefined : yield* dispatch(id, messageId, { timeout: yield* timeLeft })
        return { worker, warnings, ...(worker.state === "starting" && { timedOut: true }), ...sent }
      }),
    )
    if (!options.wait || started.messageId === undefined) return started
    return { warnings: started.warnings, ...(yield* awaitReply(id, started.messageId, { timeout: yield* timeLeft })) }
  })

export const spawnForeground = (request: SpawnRequest): Task<ForegroundWorker, SpawnError, Scope.Scope> =>
  Effect.gen(function* () {
    const drafted = yield* draft(request, "foreground")
    const id = drafted.session_id
    const start = Effect.gen(function* () {
      const { program, sessionId } = yield* prepareLaunch(yield* enrol(drafted, request))
      const argv = request.prompt === undefined ? program.argv : [...program.argv, "--", request.prompt]
      const process = yield* (yield* ProcessLauncher).foreground({ ...program, argv })
      yield* Effect.addFinalizer(() =>
        Effect.catchAll(close(id, { force: true }), ({ message }) => Effect.logWarning(message)),
      )
      yield* amend(id, { process: process.identity, agent_session_id: sessionId })
      return process
    })
    const { exitCode } = yield* undoneOnFailure(id, withWorkerLock(id, start))
    return { worker: (yield* observe(id)).worker, exitCode }
  })
