import {
  DeliveryError,
  type SpawnOptions,
  type SpawnRequest,
  type SpawnResult,
  type WorkerId,
  type WorkerRecord,
  WorktreeError,
} from "@muster/contracts"
import { Effect, Predicate, type Scope } from "effect"
import { sandboxOf } from "../../agents/AgentSandbox.ts"
import type { AgentSessionScanner } from "../../history/AgentSessionScanner.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { hasEnded } from "../../registry/states.ts"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { Host } from "../../system/Host.ts"
import { type BasedWorktree, Worktrees } from "../../worktrees/Worktrees.ts"
import type { Sending } from "../messages/runner.ts"
import { awaitReply, checkKey, dispatch } from "../messages/send.ts"
import { countdown, type Launching, type Observing } from "../needs.ts"
import { observe } from "../observe/reconcile.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import { checkoutFor } from "../runtimes/contained.ts"
import { runInForeground } from "../runtimes/foreground.ts"
import { saveLaunch } from "../runtimes/launch.ts"
import { folderOf, withWorkerLock } from "../store/folder.ts"
import { enqueue, messageWithKey } from "../store/outbox.ts"
import { agentOf, amend } from "../store/records.ts"
import type { ForegroundWorker, SpawnError } from "../Workers.ts"
import { abandon, close } from "./close.ts"
import { draft, wantsWorktree, withOrigin } from "./draft.ts"
import { hasKey, register } from "./register.ts"
import { untilReady } from "./start.ts"

const withWorktree = (
  record: WorkerRecord,
  { branch, base, checkout, into, outside }: SpawnRequest,
): Effect.Effect<readonly [WorkerRecord, ReadonlyArray<string>], SpawnError, SessionRegistry | Worktrees> =>
  Effect.gen(function* () {
    const { session_id: workerId, name, project_path: dir, port } = record
    const fieldsOf = (worktree: BasedWorktree): Partial<WorkerRecord> => ({
      worktree_path: worktree.path,
      main_repo_path: worktree.repo,
      worktree_branch: worktree.branch,
      worktree_base: worktree.base,
      worktree_target: worktree.target,
      worktree_start: worktree.start,
    })
    const context = yield* Effect.context<SessionRegistry>()
    // Logged before it is made, so that a spawn which is killed leaves nothing that `doctor` can't find.
    const onPlanned = (worktree: BasedWorktree): Effect.Effect<void> =>
      amend(workerId, fieldsOf(worktree)).pipe(Effect.provide(context), Effect.ignoreLogged)
    const created = yield* (yield* Worktrees).create({
      dir,
      name,
      branch,
      base,
      checkout,
      target: into,
      outside,
      sandbox: record.sandbox,
      port,
      workerId,
      onPlanned,
    })
    const fields = { ...fieldsOf(created.worktree), project_path: created.cwd }
    yield* amend(workerId, fields)
    return [{ ...record, ...fields }, created.warnings]
  })

/** A wait for git or the set-up command ends at the timeout by itself, and gets this long to say which it was. */
const NAMING_MS = 6000

const worktreeTooSlow = (): WorktreeError =>
  new WorktreeError({
    message: "The timeout ran out before the worktree was set up, so nothing was started. Allow more time.",
    timedOut: true,
  })

/** Saves how the worker is launched, and logs it. Needs the worker's lock. */
const enrol = (
  record: WorkerRecord,
  request: SpawnRequest,
  getsWorktree: boolean = false,
): Effect.Effect<WorkerRecord, SpawnError, Observing> =>
  Effect.gen(function* () {
    const { env = {}, model, plugins = [] } = request
    const agent = yield* agentOf(record)
    const { home, pluginArguments = () => [], readOnlyArguments = [] } = agent
    const args = [
      ...plugins.flatMap(pluginArguments),
      ...(request.args ?? []),
      ...(request.readOnly && !record.sandbox ? readOnlyArguments : []),
    ]
    const isFree = record.sandbox
      ? !sandboxOf(agent).adapt?.(args, false).keepsPermissions
      : !request.readOnly && (yield* Settings.current).defaults.skip_permissions
    const skipPermissions = request.skipPermissions ?? (!request.ask && isFree)
    const checkout = record.sandbox && !getsWorktree ? yield* checkoutFor(record) : undefined
    const namesHome = Boolean((yield* Host).env[home.variable ?? ""])
    yield* saveLaunch(record.session_id, { args, env, model, skipPermissions, namesHome, checkout })
    return yield* register("worker_started", record, request.name)
  })

const undo = (id: WorkerId): Effect.Effect<void, never, Observing | Worktrees> =>
  Effect.catchAll(abandon(id), ({ message }) => Effect.logWarning(`${message} Run \`muster doctor --fix\`.`))

const undoneOnFailure = <A, R>(
  id: WorkerId,
  work: Effect.Effect<A, SpawnError, R>,
): Effect.Effect<A, SpawnError, R | Observing | Worktrees> =>
  Effect.onError(work, () => undo(id)).pipe(
    // The folder that kept the prompt has gone with the rest.
    Effect.catchTag("DeliveryError", ({ message, reason }) => new DeliveryError({ message: reason ?? message })),
  )

/** A worker's first message has this key, by which a repeated spawn finds it. */
const PROMPT_KEY = "\0prompt"

/** Waits for a worker that was launched, and sees its prompt on its way. */
const ready = (
  id: WorkerId,
  trust: boolean | undefined,
  timeLeft: Effect.Effect<number>,
): Effect.Effect<Omit<SpawnResult, "warnings">, SpawnError, Sending> =>
  Effect.gen(function* () {
    const { worker } = yield* untilReady(id, { trust, timeLeft })
    const messageId = yield* messageWithKey(id, PROMPT_KEY)
    const sent = messageId === undefined ? undefined : yield* dispatch(id, messageId, { timeout: yield* timeLeft })
    return { worker, ...(worker.state === "starting" && { timedOut: true }), ...sent }
  })

const start = (
  given: SpawnRequest,
  key: string | undefined,
  timeLeft: Effect.Effect<number>,
): Effect.Effect<SpawnResult, SpawnError, Sending | AgentSessionScanner | Worktrees> =>
  Effect.gen(function* () {
    const request = yield* withOrigin(given)
    const { prompt: text, headless } = request
    const drafted = yield* draft(request, headless === undefined ? undefined : headless ? "headless" : "terminal")
    const isolated = yield* wantsWorktree(request, drafted.project_path)
    const id = drafted.session_id
    const launch = Effect.gen(function* () {
      const enrolled = yield* enrol({ ...drafted, ...(key && { spawn_key: key }) }, request, isolated)
      const inTime = Effect.timeoutFail({ duration: (yield* timeLeft) + NAMING_MS, onTimeout: worktreeTooSlow })
      const [record, warnings] = isolated ? yield* inTime(withWorktree(enrolled, request)) : [enrolled, []]
      if (text !== undefined) yield* enqueue(id, { text }, PROMPT_KEY)
      yield* (yield* runtimeOf(record)).launch(record, request.layout ?? (yield* Settings.current).defaults.layout)
      const { label, pluginArguments } = yield* agentOf(record)
      const isIgnored = request.plugins?.length && !pluginArguments
      return isIgnored ? [...warnings, `${label} takes no plugin folders, so they were left out.`] : warnings
    })
    const [warnings, result] = yield* undoneOnFailure(
      id,
      Effect.zip(withWorkerLock(id, launch), ready(id, request.trust, timeLeft)),
    )
    return { ...result, warnings }
  }).pipe(
    Effect.catchTag("WorktreeError", (error) =>
      Effect.flatMap(timeLeft, (left) =>
        left > 0 ? error : new WorktreeError({ message: error.message, timedOut: true }),
      ),
    ),
  )

/**
 * What the spawn with this key gave. Undefined if there is none, or it came to nothing. One that was killed is
 * finished, and so is the undoing of one that failed.
 */
const earlier = (
  key: string,
  trust: boolean | undefined,
  timeLeft: Effect.Effect<number>,
): Effect.Effect<SpawnResult | undefined, SpawnError, Sending | Worktrees> =>
  Effect.gen(function* () {
    const records = yield* (yield* SessionRegistry).list
    const id = records.find(hasKey(key))?.session_id
    if (id === undefined) {
      for (const { session_id, spawn_key } of records)
        if (spawn_key === key && (yield* (yield* FileReader).stat(yield* folderOf(session_id)))) yield* undo(session_id)
      return undefined
    }
    // It holds the lock until its agent is launched.
    yield* withWorkerLock(id, Effect.void)
    const { worker, record } = yield* observe(id)
    if (record.abandoned) return undefined
    if (worker.state === "stopped" && record.process === null && record.last_turn === undefined)
      return yield* Effect.as(abandon(id), undefined)
    if (!hasEnded(worker)) return { ...(yield* ready(id, trust, timeLeft)), warnings: [] }
    const messageId = yield* messageWithKey(id, PROMPT_KEY)
    return { worker, warnings: [], ...(messageId && (yield* dispatch(id, messageId, {}))) }
  })

export const spawn = (
  request: SpawnRequest = {},
  { key, wait, timeout }: SpawnOptions = {},
): Effect.Effect<SpawnResult, SpawnError, Sending | AgentSessionScanner | Worktrees> =>
  Effect.gen(function* () {
    yield* checkKey(key)
    const timeLeft = yield* countdown(timeout)
    const repeat = key === undefined ? Effect.succeed(undefined) : earlier(key, request.trust, timeLeft)
    // Of two calls at once, one loses the race for the key, the name or the session.
    const started =
      (yield* repeat) ??
      (yield* Effect.catchAll(start(request, key, timeLeft), (error) =>
        Effect.filterOrFail(repeat, Predicate.isNotUndefined, () => error),
      ))
    const { worker, messageId, warnings } = started
    if (!wait || messageId === undefined) return started
    return { warnings, ...(yield* awaitReply(worker.id, messageId, { timeout: yield* timeLeft })) }
  })

export const spawnForeground = (
  request: SpawnRequest,
): Effect.Effect<ForegroundWorker, SpawnError, Launching | AgentSessionScanner | Worktrees | Scope.Scope> =>
  Effect.gen(function* () {
    const drafted = yield* draft(request, "foreground")
    const id = drafted.session_id
    const closeWithScope = Effect.addFinalizer(() =>
      Effect.catchAll(close(id, { force: true }), ({ message }) => Effect.logWarning(message)),
    )
    const launch = enrol(drafted, request).pipe(
      Effect.flatMap((record) => runInForeground(record, request.prompt)),
      Effect.tap(closeWithScope),
    )
    const { exitCode } = yield* undoneOnFailure(id, withWorkerLock(id, launch))
    return { worker: (yield* observe(id)).worker, exitCode }
  })
