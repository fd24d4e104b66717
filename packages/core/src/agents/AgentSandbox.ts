import type { Environment } from "../system/Host.ts"
import type { CopiedFolder } from "../system/Sandbox.ts"

export interface ContainedLaunch {
  /** The agent's own folder. */
  readonly home: string
  readonly cwd: string
  readonly env: Environment
  readonly now: Date
}

/** Where an agent writes its sessions. */
export interface SessionFolders {
  readonly all: string
  /** Those within `all` that this launch writes to. The transcript that it goes on with is added. */
  readonly own: ReadonlyArray<string>
}

/** Its user's arguments, as they apply in muster's sandbox. */
export interface AdaptedArguments {
  readonly args: ReadonlyArray<string>
  /** They set limits that skipping permissions would lift. */
  readonly keepsPermissions?: boolean
  /** They ask that nothing is written. */
  readonly isReadOnly?: boolean
}

/** What an agent needs in muster's sandbox. A path may start with `~`. */
export interface AgentSandbox {
  /** Its maker's servers. */
  readonly hosts: ReadonlyArray<string>
  /** Its own variables. They are kept though they look secret, and an endpoint that one names is allowed. */
  readonly variables: RegExp
  /** Where it keeps logins and sessions. All else that is contained is kept from reading them. */
  readonly places: (home: string) => ReadonlyArray<string>
  /** The user's settings. The endpoints and the variables that they name are allowed. */
  readonly settings: (launch: ContainedLaunch) => ReadonlyArray<string>
  /** The folders that it must be able to write to. `kept` names the entries that last from turn to turn. */
  readonly folders: (
    launch: ContainedLaunch,
  ) => ReadonlyArray<Omit<CopiedFolder, "kept"> & { readonly kept?: ReadonlyArray<string> }>
  readonly sessions?: (launch: ContainedLaunch) => SessionFolders
  readonly env?: Environment
  readonly adapt?: (args: ReadonlyArray<string>, asks: boolean) => AdaptedArguments
}

/** For an agent that goes by the usual names: the folder `~/.NAME`, and variables that start with `NAME_`. */
export const usualSandbox = (name: string, folder: string = `~/.${name}`): AgentSandbox => ({
  hosts: [],
  variables: new RegExp(`^${name.replace(/\W/g, "_")}_`, "i"),
  places: () => [folder],
  settings: () => ["settings.json", "config.json", "config.toml", "config.yaml"].map((file) => `${folder}/${file}`),
  folders: () => [
    {
      path: folder,
      without: ["cache", "log", "logs", "debug", "todos", "*.lock"],
      logins: ["oauth_creds.json", "auth.json"],
      kept: ["sessions", "projects", "history", "tmp"],
    },
  ],
})

/** One whose sessions muster reads from `sessions/` in its home must write them there. */
export const sandboxOf = ({
  name,
  sandbox,
}: {
  readonly name: string
  readonly sandbox?: AgentSandbox
}): AgentSandbox =>
  sandbox ?? {
    ...usualSandbox(name),
    places: (home) => [home],
    settings: (launch) => usualSandbox(name, launch.home).settings(launch),
    folders: ({ home }) => [{ path: home, without: [] }],
    sessions: ({ home }) => ({ all: `${home}/sessions`, own: [`${home}/sessions`] }),
  }
