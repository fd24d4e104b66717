import type { Path } from "@effect/platform"
import type { InstalledAgent, ProcessError, SettingsError } from "@muster/contracts"
import { Effect, Either, Option } from "effect"
import type { Agent } from "../agents/Agent.ts"
import { abilitiesOf, agentNamed, type Agents, allAgents } from "../agents/Agents.ts"
import { MAIN_AGENTS } from "../settings/keys.ts"
import { Settings } from "../settings/Settings.ts"
import type { Host } from "../system/Host.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { TerminalBackend } from "../system/TerminalBackend.ts"
import { commandOf } from "../workers/runtimes/launch.ts"
import { type Check, ok, problem, warning } from "./diagnosis.ts"

/** An agent answers within a second; a wrapper that ignores its arguments may never do so. */
const PATIENCE_SECONDS = 20

/** The version that the command prints, or why there is none. */
const versionOf = (
  argv: ReadonlyArray<string>,
): Effect.Effect<Either.Either<string, string>, ProcessError, ProcessLauncher> =>
  Effect.gen(function* () {
    const command = `\`${argv.join(" ")}\``
    const output = yield* Effect.timeoutOption((yield* ProcessLauncher).run({ argv }), `${PATIENCE_SECONDS} seconds`)
    if (Option.isNone(output)) return Either.left(`${command} gave no answer in ${PATIENCE_SECONDS} seconds.`)
    const { exitCode, stdout, stderr } = output.value
    if (exitCode !== 0) return Either.left(`${command} exited ${exitCode}: ${stderr.trim().slice(0, 200)}`)
    return Either.right(/\d+(\.\w+)+/.exec(stdout)?.[0] ?? "of an unknown version")
  })

type Examining<A> = Effect.Effect<A, SettingsError, Agents | Host | Path.Path | ProcessLauncher | Settings>

const UNKNOWN = { installed: false, version: null, testedVersion: null, problem: null }

const examineAgent = (agent: Agent): Examining<InstalledAgent> =>
  Effect.gen(function* () {
    const { name, label, npmPackage, testedVersion = null } = agent
    const known = { name, label, abilities: abilitiesOf(agent), ...UNKNOWN, testedVersion }
    const command = yield* Effect.either(commandOf(agent))
    if (Either.isLeft(command)) return { ...known, problem: command.left.message }
    // Any other command line might take `--version` for a prompt.
    if ((npmPackage ?? testedVersion) === null) return { ...known, installed: true }
    const version = yield* Effect.catchAll(versionOf([...command.right, "--version"]), ({ message }) =>
      Effect.succeed(Either.left(message)),
    )
    const answer = Either.isRight(version) ? { version: version.right } : { problem: version.left }
    return { ...known, installed: true, ...answer }
  })

/** Every agent, with what this machine has of it. One whose module doesn't load is there too. */
export const examineAgents: Examining<ReadonlyArray<InstalledAgent>> = Effect.gen(function* () {
  const added = Object.entries((yield* Settings.current).agents).flatMap(([name, { module }]) => (module ? [name] : []))
  const examine = (name: string): Examining<InstalledAgent> =>
    Effect.matchEffect(agentNamed(name), {
      onSuccess: examineAgent,
      onFailure: ({ message }) => Effect.succeed({ name, label: name, abilities: [], ...UNKNOWN, problem: message }),
    })
  const names = new Set([...(yield* allAgents).map(({ name }) => name), ...added])
  return yield* Effect.forEach(names, examine, { concurrency: 4 })
})

/** One agent is enough, so a missing one is a problem only if it is the last, or the settings name it. */
export const checkAgent = (agent: Agent): Check =>
  Effect.gen(function* () {
    const { label, testedVersion, npmPackage } = agent
    const command = yield* Effect.either(commandOf(agent))
    if (Either.isLeft(command)) {
      const { commands, defaults } = yield* Settings.current
      const isOptional = npmPackage !== undefined && !MAIN_AGENTS.includes(agent.name)
      if (isOptional && !commands[agent.name] && defaults.agent_type !== agent.name) return []
      const hasAny = yield* Effect.exists(yield* allAgents, (other) => Effect.isSuccess(commandOf(other)))
      return [(hasAny && !commands[agent.name] ? warning : problem)(command.left.message)]
    }
    if (testedVersion === undefined) return [ok(`${label} is installed.`)]
    const version = yield* versionOf([...command.right, "--version"])
    if (Either.isLeft(version)) return [problem(version.left)]
    if (version.right === testedVersion)
      return [ok(`${label} ${testedVersion}, the version that muster is tested with.`)]
    return [
      warning(
        `${label} ${version.right}; muster is tested with ${testedVersion}. If states look wrong, try ${npmPackage}@${testedVersion}.`,
      ),
    ]
  })

const checkTool = (name: string, flag: string, without: string, isRequired: boolean): Check =>
  Effect.gen(function* () {
    const path = yield* (yield* ProcessLauncher).which(name)
    if (path === undefined) return [(isRequired ? problem : warning)(`${name} is not on the PATH, so ${without}.`)]
    const version = yield* versionOf([path, flag])
    return [Either.match(version, { onLeft: problem, onRight: (number) => ok(`${name} ${number}.`) })]
  })

export const checkGit: Check = checkTool("git", "--version", "workers get no worktrees", false)

export const checkTmux: Check = Effect.gen(function* () {
  const { backend } = (yield* Settings.current).terminal
  if (backend === "iterm") return [ok("Not needed: terminal.backend is iterm.")]
  // Fails if a server runs and doesn't answer.
  yield* (yield* TerminalBackend).list(null)
  return yield* checkTool("tmux", "-V", "workers can only be headless", backend === "tmux")
})
