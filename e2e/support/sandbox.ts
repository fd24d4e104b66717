import { type ScriptedModel, startScriptedModel } from "@muster/node/testing/model/index"
import { type ChildProcess, spawn } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs"
import { delimiter, join, relative, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { agentEnvironment, AGENTS, configureAgents, MORE_AGENTS, writeFile } from "./agents.ts"
import { killProcessesWith, processesWith, type Result, type Running, start } from "./processes.ts"
import { handOver, NOBODY, withinReach } from "./unprivileged.ts"

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url))
export const MUSTER = join(REPOSITORY, "dist/cli/muster.js")

export interface SandboxOptions {
  /** Those of `MORE_AGENTS` to put on the PATH, beside Claude Code and Codex. */
  readonly agents?: ReadonlyArray<string>
  /** Whether both agents trust the project already. Default: true. */
  readonly trust?: boolean
  /** Null leaves Codex on its own default, as the other agents are. Default: gpt-5.5, which has a price and plain tool calls. */
  readonly codexModel?: string | null
  /** Added to the environment of everything that runs in the sandbox. */
  readonly env?: Readonly<Record<string, string>>
  /** Lets what runs contained for the project write to the folder `marks`. */
  readonly marks?: boolean
  /** Written to muster's config.json. */
  readonly config?: object
  /** The `muster` executable to run, such as an installed copy. Default: this repository's build. */
  readonly muster?: string
  /** As root, run everything as `nobody`: Claude Code refuses to skip permissions for root, who can read any file. */
  readonly unprivileged?: boolean
}

export interface RunOptions {
  /** Default: the project. */
  readonly cwd?: string
  /** Added to the sandbox's environment. `undefined` removes a variable. */
  readonly env?: Readonly<Record<string, string | undefined>>
  /** What `run` and `muster` write to stdin before they close it. */
  readonly input?: string
}

export interface Commands {
  /** Runs the built command line to its end. Any exit code is a result. */
  readonly muster: (...args: Array<string>) => Promise<Result>
  /** Starts the built command line, with stdin open, and leaves it running. */
  readonly startMuster: (...args: Array<string>) => Running
  readonly run: (...argv: Array<string>) => Promise<Result>
  readonly start: (...argv: Array<string>) => Running
  /** Gives stdout without its last line feed, and throws unless it exits 0. So does `git`. */
  readonly tmux: (...args: Array<string>) => Promise<string>
  readonly git: (...args: Array<string>) => Promise<string>
}

/** A machine of one's own: nothing of the caller's environment, home or tmux server reaches what runs in it. */
export interface Sandbox extends Commands {
  readonly root: string
  readonly home: string
  readonly musterHome: string
  /** A git repository named `shop`, with one commit on `main`. */
  readonly project: string
  /** An empty folder, for the option `marks`. */
  readonly marks: string
  /** First on the PATH. Holds `muster`, `claude`, `codex` and `node`. */
  readonly bin: string
  readonly env: Readonly<Record<string, string>>
  readonly model: ScriptedModel
  readonly with: (options: RunOptions) => Commands
  /** Writes a file, making its folders, and gives its path. A relative path starts at the project. */
  readonly write: (path: string, content: string, mode?: number) => string
  /** Makes another repository like `project`, which no agent trusts yet. A relative path starts at the home. */
  readonly repository: (path: string) => Promise<string>
  /** The ids of the live processes that were started in the sandbox. */
  readonly processes: () => Array<number>
  /** Ends those processes and the model, and removes the files. */
  readonly dispose: () => Promise<void>
}

/** The folder on the caller's PATH that holds a program. */
export const folderOf = (program: string): string | undefined =>
  process.env.PATH?.split(delimiter).find((folder) => existsSync(join(folder, program)))

function commands({ cwd, env, input }: RunOptions, muster: ReadonlyArray<string>, user?: typeof NOBODY): Commands {
  const launch = (...argv: Array<string>): Running => start(argv, { cwd, env, ...user })
  const run = (...argv: Array<string>): Promise<Result> => {
    const running = launch(...argv)
    running.child.stdin.end(input)
    return running.exited
  }
  const output = async (...argv: Array<string>): Promise<string> => {
    const { code, stdout, stderr } = await run(...argv)
    if (code !== 0) throw new Error(`${argv.join(" ")} exited ${code}: ${stderr}`)
    return stdout.replace(/\n$/, "")
  }
  return {
    run,
    start: launch,
    muster: (...args) => run(...muster, ...args),
    startMuster: (...args) => launch(...muster, ...args),
    tmux: (...args) => output("tmux", ...args),
    git: (...args) => output("git", ...args),
  }
}

/** Ctrl-C or a crash skips `dispose`, and agents in tmux would run for good. This cleans up when its pipe closes. */
function startJanitor(root: string): ChildProcess {
  const script = 'read -r _; for socket in "$1"/tmux-*/*; do tmux -S "$socket" kill-server; done; sleep 5; rm -rf "$1"'
  return spawn("sh", ["-c", script, "sh", root], {
    env: { PATH: process.env.PATH },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  })
}

export async function sandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  // Not os.tmpdir(), which on macOS is too long for a socket's path.
  const root = realpathSync(mkdtempSync("/tmp/muster-"))
  const janitor = startJanitor(root)
  const [home, bin, tmp] = [join(root, "home"), join(root, "bin"), join(root, "tmp")]
  const [project, musterHome] = [join(home, "shop"), join(home, ".muster")]
  const marks = join(root, "marks")
  for (const folder of [home, bin, tmp, marks]) mkdirSync(folder)

  const user = options.unprivileged === true && process.getuid?.() === 0 ? NOBODY : undefined
  const own = (path: string): void => user && handOver(path)
  own(root)

  const installed = { node: process.execPath, repository: REPOSITORY }
  const programs = user === undefined ? installed : withinReach(installed, join(root, "programs"))
  const muster = options.muster ?? join(programs.repository, relative(REPOSITORY, MUSTER))
  symlinkSync(programs.node, join(bin, "node"))
  symlinkSync(muster, join(bin, "muster"))
  for (const agent of AGENTS) {
    symlinkSync(join(programs.repository, "e2e/agents/node_modules/.bin", agent), join(bin, agent))
  }

  for (const agent of MORE_AGENTS.filter((agent) => options.agents?.includes(agent))) {
    symlinkSync(join(programs.repository, "e2e/more-agents/node_modules/.bin", agent), join(bin, agent))
  }

  const model = await startScriptedModel()
  const env = {
    HOME: home,
    PATH: [
      ...new Set([bin, ...["tmux", "git"].flatMap((program) => folderOf(program) ?? []), "/usr/bin", "/bin"]),
    ].join(delimiter),
    TMPDIR: tmp,
    TMUX_TMPDIR: root,
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
    ...(options.marks && { MUSTER_SANDBOX_WRITE: JSON.stringify({ [project]: [marks] }) }),
    ...agentEnvironment(model.url),
    ...options.env,
  }
  configureAgents(home, model.url, options.trust === false ? [] : [project], options.codexModel)
  writeFile(join(home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
  if (options.config !== undefined) {
    mkdirSync(musterHome, { mode: 0o700 })
    writeFile(join(musterHome, "config.json"), JSON.stringify(options.config))
  }

  const within = (more: RunOptions): Commands =>
    commands({ cwd: project, ...more, env: { ...env, ...more.env } }, [programs.node, muster], user)
  const write = (path: string, content: string, mode?: number): string => {
    const written = writeFile(resolve(project, path), content, mode)
    own(home)
    return written
  }
  const repository = async (path: string): Promise<string> => {
    const cwd = resolve(home, path)
    write(join(cwd, "README.md"), "# Shop\n")
    for (const args of [["init"], ["add", "."], ["commit", "-m", "Start"]]) await within({ cwd }).git(...args)
    return cwd
  }
  await repository(project)

  // HOME is the one variable that every descendant keeps, even a Codex MCP server.
  const marker = `HOME=${home}`
  return {
    ...within({}),
    root,
    home,
    musterHome,
    project,
    marks,
    bin,
    env,
    model,
    with: within,
    write,
    repository,
    processes: () => processesWith(marker),
    dispose: async () => {
      janitor.kill()
      await killProcessesWith(marker)
      await model.close()
      rmSync(root, { recursive: true, force: true })
    },
  }
}
