import { forAtMost } from "@muster/core/time"
import * as fs from "node:fs"
import { TerminalError } from "@muster/contracts"
import {
  type Host,
  type OpenRequest,
  type Pane,
  ProcessLauncher,
  TerminalBackend,
  type TerminalRef,
} from "@muster/core"
import { inputBytes } from "@muster/core/system/keyBytes"
import { bounded } from "@muster/core/system/patience"
import { Effect, Layer, Schedule, Schema } from "effect"
import { reasonOf } from "../systemErrors.ts"
import { lookOf, titleOf } from "./itermLook.ts"
import { ITERM_SCRIPT } from "./itermScript.ts"
import { withLaunchFile } from "./launchFile.ts"

/** The `server` of every iTerm2 pane. */
export const ITERM_SERVER = "iterm"
export const ITERM_PREFIX = "iterm:"

const TERMINAL_VARIABLES = ["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "ITERM_SESSION_ID"]
/** iTerm2 may have to start first. */
const UNTIL_STARTED = Schedule.spaced("20 millis").pipe(forAtMost("30 seconds"))
/** The first call waits while macOS asks the person for consent. */
const PATIENCE = "60 seconds"
/** The Apple event error for a refused or missing Automation consent. */
const NOT_AUTHORISED = "-1743"

const Sessions = Schema.Array(Schema.Struct({ id: Schema.String, pid: Schema.Int, title: Schema.String }))

const sessionOf = ({ id }: TerminalRef): string => id.slice(ITERM_PREFIX.length)

const onDisk = <A>(act: () => A): Effect.Effect<A, TerminalError> =>
  Effect.try({
    try: act,
    catch: (cause) => new TerminalError({ message: `Can't hand the program to iTerm2 (${reasonOf(cause)}).` }),
  })

/** iTerm2 splits and expands a command by rules of its own, so the only path in one is this plain one. */
const handoverFolder = Effect.acquireRelease(
  onDisk(() => fs.mkdtempSync("/tmp/muster-")),
  (folder) => Effect.ignoreLogged(onDisk(() => fs.rmSync(folder, { recursive: true, force: true }))),
)

/** iTerm2 may put `login` above the program, so the script tells its own pid. `command` holds nobody's text. */
const startScript = (folder: string, command: ReadonlyArray<string>): string =>
  `echo $$ >${folder}/pid\nexec ${command.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ")}\n`

const make = Effect.gen(function* () {
  const launcher = yield* ProcessLauncher
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const isAvailable = Effect.map(launcher.which("osascript"), (found) => found !== undefined)

  const ask = <A>(answer: Schema.Schema<A>, operation: string, request: object = {}): Effect.Effect<A, TerminalError> =>
    Effect.gen(function* () {
      const argv = ["osascript", "-l", "JavaScript", "-e", ITERM_SCRIPT]
      const { exitCode, stdout, stderr } = yield* launcher.run(
        { argv, cwd: "/" },
        JSON.stringify({ ...request, operation }),
      )
      if (exitCode === 0) return yield* Schema.decode(Schema.parseJson(answer))(stdout)
      const advice = stderr.includes(NOT_AUTHORISED)
        ? "Allow it under System Settings, Privacy & Security, Automation."
        : "Check that iTerm2 is installed, or set terminal.backend to tmux."
      return yield* new TerminalError({ message: `Can't control iTerm2 (${stderr.trim()}). ${advice}` })
    }).pipe(
      Effect.mapError(({ message }) => new TerminalError({ message })),
      bounded(PATIENCE, (seconds) => new TerminalError({ message: `iTerm2 gave no answer in ${seconds} s.` })),
      Effect.withSpan(`Iterm.${operation}`),
    )

  const actOn = (pane: TerminalRef, operation: string, request: object = {}): Effect.Effect<void, TerminalError> =>
    Effect.filterOrFail(
      ask(Schema.Boolean, operation, { ...request, id: sessionOf(pane) }),
      (wasThere) => wasThere,
      () => new TerminalError({ message: `The pane ${pane.id} is gone.` }),
    )

  const open = Effect.fnUntraced(function* (request: OpenRequest) {
    const { project, layout } = request
    const folder = yield* handoverFolder
    const options = { terminalVariables: TERMINAL_VARIABLES, greeting: lookOf(request) }
    return yield* withLaunchFile({ ...request, folder }, options, (command) =>
      Effect.gen(function* () {
        yield* onDisk(() => fs.writeFileSync(`${folder}/start`, startScript(folder, command)))
        const id = yield* ask(Schema.String, "open", { command: `/bin/sh ${folder}/start`, layout, project })
        const isUnread = onDisk(() => fs.readdirSync(folder).some((name) => name.startsWith("launch")))
        yield* Effect.repeat(isUnread, { while: (unread) => unread, schedule: UNTIL_STARTED })
        if (yield* isUnread) {
          yield* ask(Schema.Boolean, "close", { id })
          return yield* new TerminalError({
            message: "iTerm2 opened a pane but ran nothing in it. Check its default profile.",
          })
        }
        const pid = Number(yield* onDisk(() => fs.readFileSync(`${folder}/pid`, "utf8")))
        yield* ask(Schema.Boolean, "label", { id, name: titleOf(request), project, pid })
        const pane: Pane = { id: ITERM_PREFIX + id, server: ITERM_SERVER, pid, title: "" }
        return pane
      }),
    )
  }, Effect.scoped)

  return TerminalBackend.of({
    isAvailable,
    owns: (id) => id.startsWith(ITERM_PREFIX),
    // Each pane's place depends on those before it.
    open: (request) => oneAtATime(open(request)),
    list: Effect.fnUntraced(function* () {
      const sessions = (yield* isAvailable) ? yield* ask(Sessions, "list") : []
      return sessions.map((session) => ({ ...session, id: ITERM_PREFIX + session.id, server: ITERM_SERVER }))
    }),
    paste: (pane, text, keys = []) => actOn(pane, "write", { text: inputBytes(text, keys) }),
    press: (pane, keys) => actOn(pane, "write", { text: inputBytes("", keys) }),
    capture: (panes) =>
      panes.length === 0
        ? Effect.succeed([])
        : ask(Schema.Array(Schema.String), "capture", { ids: panes.map(sessionOf) }),
    attach: (pane) => actOn(pane, "select"),
    close: (pane) => ask(Schema.Boolean, "close", { id: sessionOf(pane) }),
  })
})

/** Panes in iTerm2, through `osascript`. It has run only against a stand-in of iTerm2's scripting, never on a Mac. */
export const layerIterm: Layer.Layer<TerminalBackend, never, Host | ProcessLauncher> = Layer.effect(
  TerminalBackend,
  make,
)
