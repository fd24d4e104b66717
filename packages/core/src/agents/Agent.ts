import type { AgentName, FileError, LaunchError, WorkerMode } from "@muster/contracts"
import type { Effect } from "effect"
import type { FileReader } from "../system/FileReader.ts"
import type { Environment } from "../system/Host.ts"
import type { LocalHttp } from "../system/LocalHttp.ts"
import type { AgentHeadless, AgentTerminal, AgentTurns, Arguments, LaunchSpec } from "./abilities.ts"
import type { AgentHistory } from "./AgentHistory.ts"
import type { AgentSandbox } from "./AgentSandbox.ts"
import type { AgentProtocol } from "./protocol.ts"
import type { SwarmAgent } from "./SwarmAgent.ts"

/** A coding CLI, with the abilities that it has. Asking for one that it lacks is refused. */
export interface Agent {
  readonly name: AgentName
  /** What people call it. */
  readonly label: string
  /** The agent's own folder: the variable that moves it, and where it is without, which may start with `$MUSTER_HOME`. */
  readonly home: {
    readonly variable?: string
    readonly fallback: string
    /** Where it once was. Old sessions may still lie there. */
    readonly former?: string
  }
  /** Its settings, hooks and servers in a repository, as lines of a `.gitignore`. The gate protects them. */
  readonly projectSettings?: ReadonlyArray<string>
  /** The command line that starts it, unless `commands.NAME` is set. Default: its name. */
  readonly program?: string
  /** What installs it. */
  readonly npmPackage?: string
  /** The version that the tests drive. */
  readonly testedVersion?: string
  /** Variables by which the agent tells its children about its own session. */
  readonly sessionVariables?: RegExp
  /** Variables that turn off, for a worker's process alone, what would take its session out of muster's reach. */
  readonly launchVariables?: (mode: WorkerMode) => Readonly<Record<string, string>>
  /** Variables that are worked out for one launch, from all the others. They override those, and are never stored. */
  readonly launchEnvironment?: (
    spec: LaunchSpec,
    env: Environment,
  ) => Effect.Effect<Environment, LaunchError | FileError, FileReader | LocalHttp>
  /** The command line of a service that holds sessions for all of the user's terminals. No worker owns it. */
  readonly sharedService?: RegExp
  /** The arguments that load a plugin folder, if the agent has plugins. */
  readonly pluginArguments?: (folder: string) => ReadonlyArray<string>
  /** What it needs in muster's sandbox. Default: a copy of its home, its `sessions/`, and variables that start with its name. */
  readonly sandbox?: AgentSandbox
  /** Arguments with which a headless worker that isn't contained writes nothing, where its user's settings might let it. */
  readonly readOnlyArguments?: ReadonlyArray<string>
  /** For an agent with a sandbox: the user's arguments, changed so that its commands may write to these folders too. */
  readonly withWritable?: (
    folders: ReadonlyArray<string>,
    launch: { readonly home: string; readonly cwd: string; readonly args: ReadonlyArray<string> },
  ) => Arguments
  /** What is left out takes muster's session id, finds `sessions/ID.jsonl` in its home, and reads no turns from that. */
  readonly turns?: Partial<AgentTurns>

  /** Reading its sessions. What is left out reads `sessions/ID.jsonl` in its home, and counts no tokens. */
  readonly history?: Pick<AgentHistory, "parser"> & Partial<AgentHistory>
  readonly terminal?: AgentTerminal
  readonly headless?: AgentHeadless
  /** For headless workers that ask, and for all headless workers if it has no `headless`. */
  readonly protocol?: AgentProtocol
  /** Running as an instance of a swarm. */
  readonly swarm?: SwarmAgent
}
