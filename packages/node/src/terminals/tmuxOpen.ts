import { createHash, randomUUID } from "node:crypto"
import * as path from "node:path"
import { TerminalError } from "@muster/contracts"
import type { OpenRequest, Pane } from "@muster/core"
import { Array, Effect } from "effect"
import { withLaunchFile } from "./launchFile.ts"
import { isServerGone, literal, PANE_FORMAT, parsePanes, type Tmux, type TmuxCommand } from "./tmuxClient.ts"

/** Roomy, so that an agent's dialogs neither wrap nor scroll while nobody is attached. */
const SIZE = ["-x", "200", "-y", "50"]
/** The session option that says whose session it is, even after a person has renamed it. */
const PROJECT_OPTION = "@muster_project"
/** Each lost race means that another caller got ahead, so a few tries are enough. */
const TRIES = 8
/** tmux refuses a call of more than about 16 kB. */
const NAMES_PER_CALL = 100

interface Session {
  readonly id: string
  readonly project: string
  readonly name: string
}

const projectKey = (project: string): string => createHash("sha256").update(project).digest("hex").slice(0, 16)

/** `muster-shop`, or `muster-shop-1a2b3c` when that name is another project's or a person's own. */
const sessionName = (project: string, sessions: ReadonlyArray<Session>): string => {
  const words = path.basename(project).match(/[\p{L}\p{N}_]+/gu) ?? ["project"]
  const plain = `muster-${[...words.join("-")].slice(0, 32).join("")}`
  return sessions.some(({ name }) => name === plain) ? `${plain}-${projectKey(project).slice(0, 6)}` : plain
}

/** Undefined if no server runs. */
const listSessions = (tmux: Tmux): Effect.Effect<ReadonlyArray<Session> | undefined, TerminalError> =>
  tmux(null, [["list-sessions", "-F", `#{session_id}\t#{${PROJECT_OPTION}}\t#{session_name}`]]).pipe(
    Effect.map((output) =>
      [...output.matchAll(/^(\S+)\t(.*)\t(.*)$/gm)].map(([, id = "", project = "", name = ""]) => ({
        id,
        project,
        name,
      })),
    ),
    Effect.catchIf(isServerGone, () => Effect.succeed(undefined)),
  )

const openCommands = (
  { project, name }: OpenRequest,
  command: ReadonlyArray<string>,
  sessions: ReadonlyArray<Session> | undefined,
): ReadonlyArray<TmuxCommand> => {
  const existing = sessions?.find((session) => session.project === projectKey(project))
  const newName = sessionName(project, sessions ?? [])
  const session = `${existing?.id ?? `=${newName}`}:`
  // The window's id isn't known until the call returns, so it is addressed by a name that nothing else has.
  const label = `muster-${randomUUID()}`
  const window = `${session}=${label}`
  const start = ["-d", "-P", "-F", PANE_FORMAT, "-n", label, "-c", literal(project), "--", ...command]
  const create: ReadonlyArray<TmuxCommand> =
    existing === undefined
      ? [
          ["new-session", "-E", "-s", newName, ...SIZE, ...start],
          ["set-option", "-t", session, PROJECT_OPTION, projectKey(project)],
          ["set-option", "-t", session, "destroy-unattached", "off"],
        ]
      : [["new-window", "-t", session, ...start]]
  return [
    ...create,
    ...(sessions === undefined ? [["set-option", "-s", "exit-unattached", "off"]] : []),
    ["set-option", "-w", "-t", window, "remain-on-exit", "off"],
    ["set-option", "-w", "-t", window, "allow-rename", "off"],
    ["set-option", "-wq", "-t", window, "allow-set-title", "on"],
    // A new window takes the size of a client that happens to be attached elsewhere. Resizing pins it, so unpin it.
    ["resize-window", "-t", window, ...SIZE],
    ["set-option", "-wu", "-t", window, "window-size"],
    ["rename-window", "-t", window, "--", literal(name)],
  ]
}

/** Another caller made the session, or its last pane ended, between the look and the command. */
const lostRace = (error: TerminalError): boolean =>
  isServerGone(error) || /duplicate session|can't find session/.test(error.message)

/**
 * The user's later sessions would have had these variables from a server that they had started themselves. On one that
 * muster started, each session takes them from the client that makes or attaches to it, so no value is kept for all.
 */
const passOn = (tmux: Tmux, names: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.ignoreLogged(
    Effect.forEach(Array.chunksOf(names, NAMES_PER_CALL), (some) =>
      tmux(null, [["set-option", "-ga", "update-environment", some.join(" ")]]),
    ),
  )

/** Opens a window in the project's session, on the caller's own server. `withheld` is what that server lacks if it starts now. */
export const openPane = (
  tmux: Tmux,
  request: OpenRequest,
  withheld: ReadonlyArray<string>,
): Effect.Effect<Pane, TerminalError> =>
  withLaunchFile(request, { terminalVariables: ["TERM", "TMUX", "TMUX_PANE"] }, (command) =>
    listSessions(tmux).pipe(
      Effect.flatMap((sessions) =>
        Effect.tap(tmux(null, openCommands(request, command, sessions)), passOn(tmux, sessions ? [] : withheld)),
      ),
      Effect.retry({ while: lostRace, times: TRIES }),
      Effect.flatMap((output) => {
        const [pane] = parsePanes(output)
        return pane === undefined
          ? new TerminalError({ message: `tmux opened no pane. muster needs tmux 3.2 or later: see \`tmux -V\`.` })
          : Effect.succeed(pane)
      }),
    ),
  )
