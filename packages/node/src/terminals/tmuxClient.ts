import { TerminalError } from "@muster/contracts"
import { type Environment, Host, type Pane, ProcessLauncher, type TerminalRef, WORKER_VARIABLE } from "@muster/core"
import { bounded } from "@muster/core/system/patience"
import { elapsedMs } from "@muster/core/time"
import { Effect, Record } from "effect"

export type TmuxCommand = ReadonlyArray<string>

/** Runs commands on a server, in one call and with no other client's between them, up to the first that fails. */
export type Tmux = (
  server: string | null,
  commands: ReadonlyArray<TmuxCommand>,
  stdin?: string,
) => Effect.Effect<string, TerminalError>

/**
 * A server keeps the environment of the client that started it, and hands it to every later window. So a client gets
 * what tmux and a login shell need, and no secret, worker id or session variable.
 */
const CLIENT_VARIABLES =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|LOCALE_ARCHIVE|TZ|TERM|TERMINFO(_DIRS)?|TMPDIR|TMUX|TMUX_TMPDIR|XDG_\w+|(WAYLAND_)?DISPLAY|EDITOR|VISUAL|LD_LIBRARY_PATH)$/

export const clientEnvironment = (env: Environment): Environment =>
  Record.filter(env, (_, name) => CLIENT_VARIABLES.test(name))

/** These describe the caller's place, and are nobody's to inherit. */
const OWN_VARIABLES = new RegExp(`^(${WORKER_VARIABLE}|TMUX_PANE|PWD|OLDPWD|SHLVL|_)$`)

/** The names of the caller's variables that a server which muster starts doesn't get. */
export const withheldNames = (env: Environment): ReadonlyArray<string> =>
  Object.keys(env).filter((name) => /^\w+$/.test(name) && !CLIENT_VARIABLES.test(name) && !OWN_VARIABLES.test(name))

/** A server answers in milliseconds, unless it is stopped or stuck. */
const PATIENCE_MS = 10_000
/** One that has just used all of that up gets less for a while, so that a command doesn't wait for it at each step. */
const SILENT = { patienceMs: 2000, forMs: 60_000 }

/** A server that is exiting, as it does after its last pane, says the last three. */
const NO_SERVER =
  /no server running|error connecting to .*\((No such file|Connection re)|server exited|lost server|no current target/

export const isServerGone = ({ message }: TerminalError): boolean => NO_SERVER.test(message)

export const isPaneGone = (error: TerminalError): boolean =>
  isServerGone(error) || /can't find pane/.test(error.message)

/** For an argument that tmux expands as a format, where `#(…)` would run a command. */
export const literal = (text: string): string => text.replace(/\p{Cc}/gu, " ").replaceAll("#", "##")

/** tmux takes an argument's final `;` for the end of the command. */
const argument = (word: string): string => word.replace(/;$/, "\\;")

/** Without `-u` and a UTF-8 locale, tmux prints `_` for each character outside ASCII. */
export const tmuxArgv = (server: string | null, commands: ReadonlyArray<TmuxCommand>): ReadonlyArray<string> => [
  "tmux",
  "-u",
  ...(server === null ? [] : ["-S", server]),
  ...commands.flatMap((command, at) => [...(at === 0 ? [] : [";"]), ...command.map(argument)]),
]

/** A pane's id, which unlike a name is never matched by prefix. */
export const targetOf = ({ id }: TerminalRef): Effect.Effect<string, TerminalError> =>
  /^tmux:%\d+$/.test(id)
    ? Effect.succeed(id.slice("tmux:".length))
    : new TerminalError({ message: `${id} isn't the id of a tmux pane, such as tmux:%3.` })

/** Until a program sets a title, tmux shows the host's name. */
export const PANE_FORMAT =
  "#{pane_dead}\t#{pane_id}\t#{pane_pid}\t#{socket_path}\t#{?#{==:#{pane_title},#{host}},,#{pane_title}}"

/** The live panes, each once: tmux repeats a window for each session that it is linked to. */
export const parsePanes = (output: string): ReadonlyArray<Pane> => {
  const panes = new Map<string, Pane>()
  for (const [, id = "", pid, server = "", title = ""] of output.matchAll(/^0\t(%\d+)\t(\d+)\t([^\t]+)\t([^\n]*)/gm))
    panes.set(id, { id: `tmux:${id}`, server, pid: Number(pid), title })
  return [...panes.values()]
}

export const makeTmux: Effect.Effect<Tmux, never, Host | ProcessLauncher> = Effect.gen(function* () {
  const launcher = yield* ProcessLauncher
  const env = clientEnvironment((yield* Host).env)
  const silentUntil = new Map<string | null, number>()
  return Effect.fnUntraced(function* (server, commands, stdin) {
    const now = yield* elapsedMs
    const noAnswer = (seconds: number): TerminalError => {
      if (seconds * 1000 === PATIENCE_MS) silentUntil.set(server, now + SILENT.forMs)
      const which = server === null ? "Your tmux server" : `The tmux server at ${server}`
      return new TerminalError({ message: `${which} gave no answer in ${seconds} s. It may be stopped or stuck.` })
    }
    const { exitCode, stdout, stderr } = yield* launcher
      .run({ argv: tmuxArgv(server, commands), cwd: "/", env }, stdin)
      .pipe(
        Effect.mapError(({ message }) => new TerminalError({ message })),
        bounded(now < (silentUntil.get(server) ?? 0) ? SILENT.patienceMs : PATIENCE_MS, noAnswer),
      )
    silentUntil.delete(server)
    // tmux 3.3a exits 0 when it can't make its socket.
    if (exitCode === 0 && !stderr.startsWith("error creating")) return stdout
    return yield* new TerminalError({ message: `tmux failed: ${stderr.trim() || `exit code ${exitCode}`}.` })
  })
})
