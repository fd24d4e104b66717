import { TerminalError } from "@muster/contracts"
import { Effect, Layer } from "effect"
import { type Key, TerminalBackend } from "../system/TerminalBackend.ts"
import { TerminalStream } from "../system/TerminalStream.ts"

const KEYS: ReadonlyArray<Key> = ["Enter", "Escape", "Tab", "BSpace", "Up", "Down", "Left", "Right", "C-c"]

/** Links to the panes in memory. Their programs know only pastes and a few keys, so typed text arrives as a paste. */
export const layerTerminalStreamMemory: Layer.Layer<TerminalStream, never, TerminalBackend> = Layer.effect(
  TerminalStream,
  Effect.map(TerminalBackend, (terminal) => ({
    open: (pane) =>
      Effect.succeed({
        screen: Effect.gen(function* () {
          if (!(yield* terminal.list(pane.server)).some(({ id }) => id === pane.id)) return undefined
          const [text = ""] = yield* terminal.capture([pane])
          return { columns: 200, text, cursor: null }
        }),
        type: (text) => terminal.paste(pane, text),
        press: (name) => {
          const key = KEYS.find((known) => known === name)
          return key ? terminal.press(pane, [key]) : new TerminalError({ message: `No ${name} key in memory.` })
        },
      }),
  })),
)
