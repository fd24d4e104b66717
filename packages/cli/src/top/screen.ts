import { Effect, type Scope } from "effect"
import { emitKeypressEvents, type Key as Keypress } from "node:readline"
import { colour } from "../output/text.ts"
import type { Key } from "./model.ts"

/** The other screen, no cursor, no wrapping, and pastes marked as such. */
const TAKE = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[2J"
const GIVE_BACK = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l"

export interface Screen {
  /** Writes the lines that differ from those shown. */
  readonly paint: (lines: ReadonlyArray<string>) => void
  /** Lends the terminal to another program. */
  readonly lend: <A, E, R>(work: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
}

/** Takes the terminal for the scope. It is given back at the process's exit too, whatever caused that. */
export const takeScreen = (
  onKey: (key: Key) => void,
  onResize: () => void,
): Effect.Effect<Screen, never, Scope.Scope> =>
  Effect.gen(function* () {
    const { stdin, stdout } = process
    let shown: ReadonlyArray<string> | undefined
    let isPasted = false
    const keypress = (_: unknown, { name, ctrl, meta, sequence = "" }: Keypress): void => {
      if (name === "paste-start" || name === "paste-end") return void (isPasted = name === "paste-start")
      const isText = !ctrl && !meta && /^\P{Cc}+$/u.test(sequence)
      const text = isText
        ? sequence
        : isPasted
          ? /^[\r\n]$/.test(sequence)
            ? "\n"
            : sequence === "\t"
              ? sequence
              : ""
          : ""
      onKey({ name: ctrl ? `C-${name}` : isText && name !== "space" ? sequence : (name ?? ""), text, isPasted })
    }
    const resize = (): void => {
      shown = []
      onResize()
    }
    const take = (): void => {
      stdin.setRawMode(true).on("keypress", keypress).resume()
      stdout.on("resize", resize).write(TAKE)
      shown = []
    }
    const giveBack = (): void => {
      if (shown === undefined) return
      shown = undefined
      stdout.off("resize", resize).write(GIVE_BACK)
      stdin.off("keypress", keypress).setRawMode(false).pause()
    }
    emitKeypressEvents(stdin)
    // A terminal that has hung up refuses even to be given back.
    for (const stream of [stdin, stdout]) stream.on("error", () => {})
    process.once("exit", giveBack)
    yield* Effect.acquireRelease(Effect.sync(take), () => Effect.sync(giveBack))
    const reset = colour.isColorSupported ? "\x1b[0m" : ""
    return {
      paint: (lines) => {
        const before = shown
        if (before === undefined) return
        const changed = lines.map((line, at) => (line === before[at] ? "" : `\x1b[${at + 1}H\x1b[2K${line}${reset}`))
        if (changed.some(Boolean)) stdout.write((before.length === 0 ? "\x1b[2J" : "") + changed.join(""))
        shown = lines
      },
      lend: (work) =>
        Effect.acquireUseRelease(
          Effect.sync(giveBack),
          () => work,
          () => Effect.sync(take),
        ),
    }
  })
