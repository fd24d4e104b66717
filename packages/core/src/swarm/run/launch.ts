import type { SpawnRequest } from "@muster/contracts"
import { Effect } from "effect"
import { quote } from "shell-quote"
import { agentHome, agentNamed } from "../../agents/Agents.ts"
import { type LaunchInput, type OwnServer, slug } from "../../agents/SwarmAgent.ts"
import { AgentSessionScanner } from "../../history/AgentSessionScanner.ts"
import { Settings } from "../../settings/Settings.ts"
import { Host } from "../../system/Host.ts"
import { makePrivateFolder, writePrivate } from "../../system/privateFiles.ts"
import { SwarmCommand } from "../needs.ts"
import { enrol, type Member, readMembers, readState } from "./members.ts"
import { instanceOf, type Run, swarmAgentNamed } from "./Run.ts"

export interface LaunchOptions {
  readonly headless: boolean
  readonly systemPrompt?: string
}

/** Writes the files that a member's agent reads, and gives the request that starts it. */
export const prepareLaunch = Effect.fnUntraced(function* (run: Run, member: Member, options: LaunchOptions) {
  const instance = yield* instanceOf(run, member.name)
  const agent = yield* swarmAgentNamed(instance.agent)
  const { program, args } = yield* SwarmCommand
  const env = { MUSTER_HOME: (yield* Settings).home }
  const subcommand = (name: string, { id }: Member): ReadonlyArray<string> => [
    ...args,
    ...[name, "--run", run.folder, "--instance-id", id],
  ]

  const callees = yield* enrol(run, member.id, instance.connections)
  const connections = yield* Effect.forEach(callees, (callee) =>
    Effect.map(readState(run, callee.id), (state): OwnServer => {
      const session = state?.session ? ["--claude-session-id", state.session] : []
      const serve = [...subcommand("mcp-serve", callee), "--calling-instance-id", member.id, ...session]
      return { name: slug(callee.name), command: program, args: serve, env }
    }),
  )
  // The gem names these files after the instance, which leaves room for only one of its call paths.
  const isFirst = (yield* readMembers(run)).find(({ name }) => name === member.name)?.id === member.id
  const { homes, commands } = yield* Settings.current
  const input: LaunchInput = {
    instance,
    instanceId: member.id,
    stem: `${run.folder}/${isFirst ? slug(member.name) : member.id}`,
    home: yield* Effect.flatMap(agentNamed(instance.agent), agentHome),
    homeMayDiffer: !homes[instance.agent] && Boolean(commands[instance.agent]),
    headless: options.headless,
    systemPrompt: options.systemPrompt,
    debug: run.debug,
    connections,
    permissionTool: { command: program, args: subcommand("tools-mcp", member), env },
    denyHook: quote([program, ...subcommand("deny-hook", member)]),
    env: (yield* Host).env,
  }
  const launch = yield* agent.launch(input)
  if (agent.filesInHome?.(input).some((path) => path in launch.files)) yield* makePrivateFolder(input.home)
  yield* Effect.forEach(Object.entries(launch.files), ([path, text]) => writePrivate(path, text), { concurrency: 3 })

  const request: SpawnRequest = {
    name: member.id,
    agent: instance.agent,
    dir: instance.directories[0],
    model: launch.model,
    headless: options.headless,
    worktree: false,
    skipPermissions: instance.vibe,
    args: launch.args,
    env: launch.env,
    swarm: {
      id: run.id,
      name: run.definition.name,
      instance: member.name,
      instanceId: member.id,
      caller: member.caller,
    },
  }
  return { request, callees, preamble: launch.preamble }
})

/** Writes every instance's files, for the first call path that leads to it. */
export const prepareAll = Effect.fnUntraced(function* (run: Run, main: Member) {
  const firsts = new Map([[main.name, main]])
  for (const member of firsts.values()) {
    const { callees } = yield* prepareLaunch(run, member, { headless: true })
    for (const callee of callees) if (!firsts.has(callee.name)) firsts.set(callee.name, callee)
  }
})

/** The session to resume, unless its agent has deleted the transcript or never wrote one: then a note that says so. */
export const resumable = Effect.fnUntraced(function* (member: Member, session: string | null | undefined) {
  if (!session) return { resume: undefined, note: undefined }
  return yield* (yield* AgentSessionScanner).find(session).pipe(
    Effect.as({ resume: session, note: undefined }),
    Effect.catchTag("SessionNotFoundError", () =>
      Effect.succeed({
        resume: undefined,
        note: `${member.name} starts afresh: session ${session} has no transcript.`,
      }),
    ),
  )
})
