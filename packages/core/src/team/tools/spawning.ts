import { fullName, type SpawnRequest } from "@muster/contracts"
import { TeamError } from "@muster/contracts/team/errors"
import { SpawnWorkersInput, type WorkerConfig } from "@muster/contracts/team/inputs"
import { Array, Effect } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { Host, makeResolvePath } from "../../system/Host.ts"
import { hasKey } from "../../workers/lifecycle/register.ts"
import { claimName, pickName } from "../../workers/names.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { Workers } from "../../workers/Workers.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { coordinatorGuidance, workerPrompt } from "./briefing.ts"
import { failureView } from "./failures.ts"
import { requirePermissionChanges } from "./permissions.ts"
import { type Answer, teamTool } from "./tool.ts"
import { detectTracker } from "./trackers.ts"
import { workerView } from "./views.ts"

/** An agent takes a second of processor time to start: more at once only makes each one slower. */
const SPAWNS_AT_ONCE = 4
const PROJECT_VARIABLES = ["MUSTER_PROJECT_DIR", "MANIPLE_PROJECT_DIR", "CLAUDE_TEAM_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]

const given = (text: string | undefined): string | undefined => (text?.trim() ? text : undefined)
const issueOf = (config: WorkerConfig): string | undefined => given(config.issue_id) ?? given(config.bead)
const hasTask = (config: WorkerConfig): boolean => (given(config.prompt) ?? issueOf(config)) !== undefined

const directoryOf = (path: string): Answer<string> =>
  Effect.gen(function* () {
    const { env } = yield* Host
    const chosen = path === "auto" ? PROJECT_VARIABLES.map((name) => env[name]).find(given) : path
    if (chosen !== undefined) return (yield* makeResolvePath)(chosen)
    return yield* new TeamError({
      message: 'project_path is "auto", but MUSTER_PROJECT_DIR is not set for this server.',
      hint: "Give the project's path.",
    })
  })

/** Turns a coordinator's wish into a request, refusing whatever would lift the worker's limits. */
const plan = (config: WorkerConfig, name: string): Answer<SpawnRequest> =>
  Effect.gen(function* () {
    const { defaults } = yield* Settings.current
    const plugins = Array.ensure(config.plugin_dir ?? []).filter(given)
    if (config.skip_permissions && !defaults.skip_permissions) yield* requirePermissionChanges("skip_permissions")
    if (config.trust) yield* requirePermissionChanges("Trusting a folder")
    // A plugin's hooks run unasked, and can grant any permission.
    if (plugins.length > 0) yield* requirePermissionChanges("plugin_dir")

    // Another machine's paths mean nothing here: it resolves them, and refuses a worktree outside a repository.
    const machine = given(config.machine)
    const dir = machine ? config.project_path : yield* directoryOf(config.project_path)
    const resolvePath = machine ? (path: string) => path : yield* makeResolvePath
    const { branch, base } = typeof config.worktree === "object" ? config.worktree : {}
    const inWorktree =
      config.worktree === undefined
        ? (config.use_worktree ?? defaults.use_worktree) &&
          (machine !== undefined || (yield* (yield* Worktrees).isRepository(dir)))
        : config.worktree !== false
    const tracker = machine ? undefined : yield* detectTracker(dir)
    const issueId = issueOf(config)
    return {
      name,
      machine,
      dir,
      prompt: workerPrompt({ name, task: given(config.prompt), issueId, tracker, inWorktree }),
      agent: config.agent_type,
      model: config.model,
      budget: config.budget,
      headless: config.headless,
      ask: config.ask,
      worktree: inWorktree,
      branch,
      base,
      trust: config.trust,
      skipPermissions: config.skip_permissions,
      plugins: plugins.map((path) => resolvePath(path, dir)),
      env: inWorktree ? tracker?.env : undefined,
      note: given(config.badge) ?? given(config.annotation),
      issueId,
    }
  })

/** Starts nobody if one item is refused. Once starting, one worker's failure spares the others. */
export const spawnWorkers = teamTool({
  name: "spawn_workers",
  description:
    "Start coding agents as workers, each with a task (prompt or issue_id) and by default in a git worktree " +
    "of its own. Returns once they have started: follow with wait_idle_workers.",
  effect: "write",
  progress: "Starting workers",
  input: SpawnWorkersInput,
  *handle(input) {
    const workers = yield* Workers
    const { defaults, max_workers } = yield* Settings.current
    if (input.workers.length > max_workers) {
      const message = `${input.workers.length} workers were asked for, and max_workers is ${max_workers}.`
      return yield* new TeamError({ message, hint: "Start fewer, or ask the user to raise max_workers." })
    }
    const layout = input.layout ?? defaults.layout
    // Each name is settled first, since the worker's prompt holds it.
    const known = yield* (yield* SessionRegistry).list
    const far = input.workers.some(({ machine }) => machine) ? yield* workers.list() : []
    const taken = [...known, ...far, ...input.workers].flatMap(({ name }) => name ?? [])
    const plans = yield* Effect.forEach(input.workers, (config) =>
      Effect.gen(function* () {
        const { key } = config
        const name =
          (key && known.find(hasKey(key))?.name) ||
          (given(config.name) === undefined
            ? yield* pickName(taken)
            : yield* claimName(config.name, config.machine ? [] : known))
        taken.push(name)
        return { name, key, request: yield* plan(config, name), hasTask: hasTask(config) }
      }),
    )
    const outcomes = yield* Effect.forEach(
      plans,
      ({ name, key, request, hasTask }, at) =>
        workers.spawn({ ...request, layout: at === 0 ? layout : "auto" }, { key }).pipe(
          Effect.mapBoth({
            onSuccess: (result) => ({ ...result, hasTask }),
            onFailure: (error) => ({ name, error }),
          }),
          Effect.either,
        ),
      // With "new", the first opens a window and the others split it, so they go in turn.
      { concurrency: layout === "new" ? 1 : SPAWNS_AT_ONCE },
    )
    const [failed, team] = Array.separate(outcomes)
    if (team.length === 0 && failed[0] !== undefined) return yield* failed[0].error

    const awaiting = team.filter(({ hasTask }) => !hasTask).map(({ worker }) => fullName(worker))
    const warnings = [
      ...team.flatMap(({ worker, warnings }) => warnings.map((warning) => `${fullName(worker)}: ${warning}`)),
      ...failed.map(({ name, error }) => `${name} did not start: ${error.message}`),
    ]
    return {
      sessions: Object.fromEntries(team.map(({ worker }) => [fullName(worker), workerView(worker)])),
      layout,
      count: team.length,
      coordinator_guidance: coordinatorGuidance(team),
      ...(awaiting.length > 0 && { workers_awaiting_task: awaiting }),
      ...(warnings.length > 0 && { warnings }),
      ...(failed.length > 0 && {
        failures: Object.fromEntries(failed.map(({ name, error }) => [name, failureView(error)])),
      }),
    }
  },
})
