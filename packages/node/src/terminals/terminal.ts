import { TerminalError } from "@muster/contracts"
import { type Host, type ProcessLauncher, Settings, TerminalBackend, type TerminalRef } from "@muster/core"
import { Context, Effect, Layer } from "effect"
import { ITERM_PREFIX, ITERM_SERVER, layerIterm } from "./iterm.ts"
import { layerTmux } from "./tmux.ts"

const make = Effect.gen(function* () {
  const settings = yield* Settings
  const tmux = Context.get(yield* Layer.build(layerTmux), TerminalBackend)
  const iterm = Context.get(yield* Layer.build(layerIterm), TerminalBackend)

  const configured = Effect.mapBoth(settings.current, {
    onSuccess: ({ terminal }) => (terminal.backend === "iterm" ? iterm : tmux),
    onFailure: ({ message }) => new TerminalError({ message }),
  })
  const owning = ({ id }: TerminalRef): typeof tmux => (id.startsWith(ITERM_PREFIX) ? iterm : tmux)

  return TerminalBackend.of({
    // A broken config counts as available, so that `open` reports it and nothing falls back in silence.
    isAvailable: Effect.matchEffect(configured, {
      onSuccess: (backend) => backend.isAvailable,
      onFailure: () => Effect.succeed(true),
    }),
    owns: (id) => [tmux, iterm].some(({ owns }) => owns(id)),
    open: (request) => Effect.flatMap(configured, (backend) => backend.open(request)),
    list: Effect.fnUntraced(function* (server) {
      if (server === ITERM_SERVER) return yield* iterm.list(server)
      const panes = yield* tmux.list(server)
      return server === null && (yield* configured) === iterm ? [...panes, ...(yield* iterm.list(server))] : panes
    }),
    paste: (pane, text, keys) => owning(pane).paste(pane, text, keys),
    press: (pane, keys) => owning(pane).press(pane, keys),
    capture: Effect.fnUntraced(function* (panes) {
      const screens = new Map<TerminalRef | undefined, string>()
      for (const backend of new Set(panes.map(owning))) {
        const own = panes.filter((pane) => owning(pane) === backend)
        for (const [at, screen] of (yield* backend.capture(own)).entries()) screens.set(own[at], screen)
      }
      return panes.map((pane) => screens.get(pane) ?? "")
    }),
    attach: (pane) => owning(pane).attach(pane),
    close: (pane) => owning(pane).close(pane),
  })
})

/** Opens panes in tmux, or in iTerm2 where `terminal.backend` says so. An open pane is reached whatever the setting. */
export const layerTerminal: Layer.Layer<TerminalBackend, never, Host | ProcessLauncher | Settings> = Layer.scoped(
  TerminalBackend,
  make,
)
