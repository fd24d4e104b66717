import { randomUUID } from "node:crypto"
import { TerminalError } from "@muster/contracts"
import { Host, type Key, ProcessLauncher, TerminalBackend, type TerminalRef } from "@muster/core"
import { Array, Effect, Layer, Record } from "effect"
import {
  isPaneGone,
  isServerGone,
  makeTmux,
  PANE_FORMAT,
  parsePanes,
  targetOf,
  tmuxArgv,
  withheldNames,
} from "./tmuxClient.ts"
import { openPane } from "./tmuxOpen.ts"

/** tmux refuses a call of more than about 16 kB. */
const CAPTURES_PER_CALL = 80

/** A format that is true if the target lives. A command whose target is missing falls back to another pane, or none. */
const isLive = (target: string): string => `#{==:#{pane_id} #{pane_dead},${target} 0}`

const make = Effect.gen(function* () {
  const host = yield* Host
  const launcher = yield* ProcessLauncher
  const tmux = yield* makeTmux
  const isAvailable = Effect.map(launcher.which("tmux"), (found) => found !== undefined)

  const type = Effect.fnUntraced(function* (pane: TerminalRef, text: string, keys: ReadonlyArray<Key>) {
    const target = yield* targetOf(pane)
    const buffer = `muster-${randomUUID()}`
    // Only ids and key names enter this script. The text travels on stdin.
    const script = [
      // In copy mode a paste lands but keys don't, and synchronised panes would get the keys too.
      `copy-mode -q -t ${target}`,
      `set-option -p -t ${target} synchronize-panes off`,
      ...(text === "" ? [] : [`paste-buffer -p -r -d -b ${buffer} -t ${target}`]),
      ...(keys.length === 0 ? [] : [`send-keys -t ${target} ${keys.map((key) => JSON.stringify(key)).join(" ")}`]),
      "display-message -p typed",
    ]
    // A paste into a dead pane that remain-on-exit has kept ends the whole server (tmux 3.3a).
    const guarded = ["if-shell", "-F", "-t", target, isLive(target), script.join(" ; ")]
    const typing =
      text === ""
        ? tmux(pane.server, [guarded])
        : tmux(pane.server, [["load-buffer", "-b", buffer, "-"], guarded], text)
    yield* typing.pipe(
      Effect.catchIf(isPaneGone, () => Effect.succeed("")),
      Effect.filterOrFail(
        (output) => output.includes("typed"),
        () => new TerminalError({ message: `The pane ${pane.id} is gone, so nothing was typed.` }),
      ),
      Effect.onError(() =>
        text === "" ? Effect.void : Effect.ignoreLogged(tmux(pane.server, [["delete-buffer", "-b", buffer]])),
      ),
    )
  })

  const captureOn = Effect.fnUntraced(function* (server: string | null, panes: ReadonlyArray<TerminalRef>) {
    const end = randomUUID()
    const commands = (yield* Effect.forEach(panes, targetOf)).flatMap((target) => [
      ["if-shell", "-F", "-t", target, isLive(target), `capture-pane -p -e -t ${target}`],
      ["display-message", "-p", end],
    ])
    const output = yield* Effect.catchIf(tmux(server, commands), isServerGone, () => Effect.succeed(""))
    return Array.zip(panes, output.split(`${end}\n`))
  })

  return TerminalBackend.of({
    isAvailable,
    owns: (id) => id.startsWith("tmux:"),
    open: Effect.fn("Tmux.open")((request) => openPane(tmux, request, withheldNames(host.env))),
    list: Effect.fn("Tmux.list")(function* (server) {
      if (server === null && !(yield* isAvailable)) return []
      const listing = tmux(server, [["list-panes", "-a", "-F", PANE_FORMAT]])
      return parsePanes(yield* Effect.catchIf(listing, isServerGone, () => Effect.succeed("")))
    }),
    paste: Effect.fn("Tmux.paste")((pane, text, keys = []) => type(pane, text, keys)),
    press: Effect.fn("Tmux.press")((pane, keys) => type(pane, "", keys)),
    capture: Effect.fn("Tmux.capture")(function* (panes) {
      const screens = new Map<TerminalRef, string>()
      for (const server of new Set(panes.map((pane) => pane.server))) {
        const onServer = panes.filter((pane) => pane.server === server)
        for (const chunk of Array.chunksOf(onServer, CAPTURES_PER_CALL))
          for (const [pane, screen] of yield* captureOn(server, chunk)) screens.set(pane, screen)
      }
      return panes.map((pane) => screens.get(pane) ?? "")
    }),
    attach: Effect.fn("Tmux.attach")(function* (pane) {
      const target = yield* targetOf(pane)
      const ownServer = host.env.TMUX?.replace(/,\d+,-?\d+$/, "")
      const isInside = Boolean(ownServer) && (pane.server ?? ownServer) === ownServer
      // TMUX_PANE tells tmux which client to switch. With TMUX set it would refuse to attach to another server.
      const program = isInside
        ? { argv: tmuxArgv(pane.server, [["switch-client", "-t", target]]) }
        : { argv: tmuxArgv(pane.server, [["attach-session", "-t", target]]), env: Record.remove(host.env, "TMUX") }
      const exitCode = yield* launcher.foreground({ ...program, cwd: "/" }).pipe(
        Effect.flatMap((client) => client.exitCode),
        Effect.mapError(({ message }) => new TerminalError({ message })),
        Effect.scoped,
      )
      if (exitCode !== 0)
        yield* new TerminalError({
          message: `tmux couldn't show ${pane.id}. Attaching needs a terminal: without one, use \`muster screen\`.`,
        })
    }),
    close: Effect.fn("Tmux.close")(function* (pane) {
      const closing = tmux(pane.server, [["kill-pane", "-t", yield* targetOf(pane)]])
      yield* Effect.catchIf(closing, isPaneGone, () => Effect.void)
    }),
  })
})

/** The caller's own tmux server (3.2 or later): a session `muster-<project>` for each project, a window for each pane. */
export const layerTmux: Layer.Layer<TerminalBackend, never, Host | ProcessLauncher> = Layer.effect(
  TerminalBackend,
  make,
)
