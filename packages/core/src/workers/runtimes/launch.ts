import type { FileSystem, Path } from "@effect/platform"
import {
  type Advice,
  advise,
  type FileError,
  LaunchError,
  SessionId,
  type SettingsError,
  type WorkerId,
  type WorkerRecord,
} from "@muster/contracts"
import { Effect, Record, Schema } from "effect"
import { parse } from "shell-quote"
import { FOLDER_VARIABLE, type LaunchArguments } from "../../agents/abilities.ts"
import type { Agent } from "../../agents/Agent.ts"
import { type Agents, allAgents } from "../../agents/Agents.ts"
import { sandboxOf } from "../../agents/AgentSandbox.ts"
import { followerOf } from "../../agents/histories.ts"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { type Environment, Host, makeResolvePath } from "../../system/Host.ts"
import { ProcessLauncher, type Program } from "../../system/ProcessLauncher.ts"
import { WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import type { Sandbox } from "../../system/Sandbox.ts"
import { PORT_VARIABLE } from "../../worktrees/commands.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { randomHex } from "../names.ts"
import type { Sensing } from "../needs.ts"
import { folderOf, jsonFiles } from "../store/folder.ts"
import { agentOf, homeOf } from "../store/records.ts"
import { containAgent } from "./contained.ts"

/** How a worker is started, each time. It may hold secrets, so it stays out of the log. */
const SavedLaunch = Schema.Struct({
  args: Schema.Array(Schema.String),
  env: Schema.Record({ key: Schema.String, value: Schema.String }),
  model: Schema.optional(Schema.String),
  skipPermissions: Schema.Boolean,
  /** The agent's home was named by its variable. Naming the default home isn't the same as naming none. */
  namesHome: Schema.Boolean,
  /** The checkout that a contained worker with no worktree was started in. It could make a later look find another. */
  checkout: Schema.optional(Schema.Struct({ top: Schema.String, own: Schema.String, common: Schema.String })),
})
export type SavedLaunch = typeof SavedLaunch.Type

const launchFiles = jsonFiles("", SavedLaunch)
const PLAIN: SavedLaunch = { args: [], env: {}, skipPermissions: false, namesHome: false }

export const saveLaunch = (
  id: WorkerId,
  launch: Partial<SavedLaunch>,
): Effect.Effect<void, FileError, FileSystem.FileSystem | Settings> =>
  launchFiles.write(id, "launch", { ...PLAIN, ...launch })

/** The caller's own terminal and session. `TMUX_TMPDIR` stays: it says where the user keeps tmux, not where they sit. */
const CALLERS = /^(TMUX(?!_TMPDIR$)\w*|TERM|PWD|OLDPWD)$/

export const inheritedEnvironment: Effect.Effect<Environment, never, Agents | Host | Settings> = Effect.gen(
  function* () {
    const patterns = [CALLERS, ...(yield* allAgents).flatMap(({ sessionVariables }) => sessionVariables ?? [])]
    const env = Record.filter((yield* Host).env, (_, name) => !patterns.some((pattern) => pattern.test(name)))
    return { ...env, MUSTER_HOME: (yield* Settings).home }
  },
)

/** The agent, or the wrapper that the settings name, as words whose first is an absolute path. */
export const commandOf = ({
  name: agent,
  label,
  npmPackage,
  program = agent,
}: Agent): Effect.Effect<
  ReadonlyArray<string>,
  LaunchError | SettingsError,
  Host | Path.Path | ProcessLauncher | Settings
> =>
  Effect.gen(function* () {
    const { commands } = yield* Settings.current
    const resolve = yield* makeResolvePath
    const words = parse(commands[agent] ?? program, (yield* Host).env).map((word) =>
      typeof word === "string" ? word.replace(/^~(?=\/)/, resolve) : "pattern" in word ? word.pattern : undefined,
    )
    if (!words.every((word) => word !== undefined)) {
      return yield* new LaunchError({
        message: `${commands[agent] ? `commands.${agent}` : `The command line of ${label}`} is one program and its arguments. Put pipes, && and redirections in a script, and name that.`,
      })
    }
    // `NAME=value program` is what `env` takes.
    const [name = program, ...rest] = /^\w+=/.test(words[0] ?? "") ? ["env", ...words] : words
    const path = yield* (yield* ProcessLauncher).which(name)
    if (path !== undefined) return [path, ...rest]
    const install = npmPackage ? `Run \`npm install -g ${npmPackage}\`` : "Install it"
    return yield* new LaunchError({
      message: commands[agent]
        ? `commands.${agent} names "${name}", which is not an executable on the PATH.`
        : `${label} isn't installed: \`${name}\` is not on the PATH. ${install}, or set commands.${agent} to its path.`,
    })
  })

/** The directory's real path. */
export const existingDirectory = (
  path: string,
  advice?: ReadonlyArray<Advice>,
): Effect.Effect<string, LaunchError | FileError, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const real = yield* files.realPath(path)
    if (real !== undefined && (yield* files.stat(real))?.kind === "directory") return real
    const message =
      real === undefined
        ? `The directory ${path} does not exist.${advice ? "" : " Create it, or name another."}`
        : `${path} is not a directory.`
    return yield* new LaunchError({ message, advice })
  })

const randomUuid: Effect.Effect<SessionId> = Effect.map(Effect.replicateEffect(randomHex, 4), (parts) =>
  SessionId.make(parts.join("").replace(/(.{8})(.{4}).(...).(...)(.*)/, "$1-$2-4$3-a$4-$5")),
)

/** A commit in a worktree writes to its repository, which lies outside an agent's sandbox. */
const ableToCommit = (
  { withWritable }: Agent,
  launch: Parameters<NonNullable<Agent["withWritable"]>>[1],
): Effect.Effect<ReadonlyArray<string>, LaunchError | FileError, Sensing | Worktrees> =>
  Effect.gen(function* () {
    const { commitFolders } = yield* Worktrees
    if (!withWritable) return launch.args
    // Where git can't read the repository, the agent couldn't commit either.
    const folders = yield* Effect.orElseSucceed(commitFolders(launch.cwd), () => [])
    return folders.length === 0 ? launch.args : yield* withWritable(folders, launch)
  })

export interface Launch {
  readonly program: Required<Program>
  /** Null where only the agent can choose it. */
  readonly sessionId: SessionId | null
  readonly saved: SavedLaunch
}

/** The program that runs a worker in its current session, or in a new one if it has none with a transcript. */
export const prepareLaunch = (
  record: WorkerRecord,
  launchArguments: LaunchArguments,
  argsForOnce?: ReadonlyArray<string>,
): Effect.Effect<Launch, LaunchError | FileError | SettingsError, Sensing | ProcessLauncher | Sandbox | Worktrees> =>
  Effect.gen(function* () {
    const { session_id: id, project_path, mode } = record
    const agent = yield* agentOf(record)
    const saved =
      (yield* Effect.mapError(launchFiles.read(id, "launch"), ({ message }) => new LaunchError({ message }))) ?? PLAIN
    const remake = [
      advise("close", record, { to: "let go of its worktree" }),
      advise("resume", record, { to: "make that again" }),
    ]
    const cwd = yield* existingDirectory(project_path, record.worktree_path === null ? undefined : remake)
    const [folder, home] = [yield* folderOf(id), yield* homeOf(record)]
    const asked = argsForOnce ?? saved.args
    const adapted = record.sandbox
      ? (sandboxOf(agent).adapt?.(asked, record.asks === true) ?? { args: asked })
      : undefined
    const args =
      adapted?.args ??
      (yield* ableToCommit(agent, { home: saved.env[agent.home.variable ?? ""] ?? home, cwd, args: asked }))
    const resumes = record.transcript_path !== null
    const sessionId = resumes
      ? record.agent_session_id
      : followerOf(agent).takesSessionId(args)
        ? (record.agent_session_id ?? (yield* randomUuid))
        : null
    const { variable, fallback } = agent.home
    const spec = {
      mode,
      cwd,
      folder,
      home: (variable && saved.env[variable]) || home,
      sessionId,
      resumes,
      model: saved.model,
      skipPermissions: saved.skipPermissions,
      args,
    }
    const given = launchArguments(spec)
    const namesHome = saved.namesHome || home !== (yield* makeResolvePath)(fallback)
    const env = {
      ...Record.filter(yield* inheritedEnvironment, (_, name) => name !== variable),
      ...(namesHome && variable && { [variable]: home }),
      ...(record.port !== undefined && { [PORT_VARIABLE]: String(record.port) }),
      ...agent.launchVariables?.(mode),
      ...saved.env,
      [WORKER_VARIABLE]: id,
      [FOLDER_VARIABLE]: folder,
    }
    const own = agent.launchEnvironment && (yield* agent.launchEnvironment(spec, env))
    const argv = [...(yield* commandOf(agent)), ...(Effect.isEffect(given) ? yield* given : given)]
    const program = { argv, cwd, env: { ...env, ...own } }
    if (adapted === undefined) return { program, sessionId, saved }
    const isReadOnly = record.read_only === true || adapted.isReadOnly === true
    const particulars = { home, isReadOnly, given: saved.env, checkout: saved.checkout }
    return { program: yield* containAgent(record, agent, program, particulars), sessionId, saved }
  })
