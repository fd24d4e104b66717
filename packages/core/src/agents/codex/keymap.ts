import { Effect } from "effect"
import { parse } from "smol-toml"
import { FileReader } from "../../system/FileReader.ts"
import type { Key } from "../../system/TerminalBackend.ts"
import { type JsonObject, object, string } from "../json.ts"
import { chordOf } from "../keys.ts"

/** The keys that submit and interrupt in one Codex process, as its settings and its command line bind them. */

/** Codex 0.177 has no use for these, and its dialogs ignore them. */
const SPARE = ["f12", "f11", "f10", "f9", "f6", "f5"]

export interface Keymap {
  readonly submit: ReadonlyArray<string>
  readonly interrupt: ReadonlyArray<string>
  /** The spare keys that nothing is bound to. */
  readonly free: ReadonlyArray<string>
}

const valuesOf = (argv: ReadonlyArray<string>, short: string, long: string): ReadonlyArray<string> =>
  argv.flatMap((word, at) => {
    if (word === short || word === long) return argv.slice(at + 1, at + 2)
    return word.startsWith(`${long}=`) ? word.slice(long.length + 1) : word.startsWith(short) ? word.slice(2) : []
  })

/** `layers` are TOML, and a later one wins. One that can't be parsed is left for Codex to complain of. */
const keymapIn = (layers: ReadonlyArray<string>): Effect.Effect<Keymap> =>
  Effect.gen(function* () {
    const keymaps: Array<JsonObject> = []
    for (const text of layers.filter((layer) => layer.includes("keymap"))) {
      // On the command line, a value that isn't TOML is a string.
      const parsed = Effect.orElse(
        Effect.try(() => parse(text.trimStart())),
        () => Effect.try(() => parse(text.replace(/=\s*(.*)/, '="$1"'))),
      )
      keymaps.push(object(object(object(yield* Effect.orElseSucceed(parsed, () => ({}))).tui).keymap))
    }
    const bound = (context: string, action: string): ReadonlyArray<string> | undefined => {
      const keys = keymaps.map((keymap) => object(keymap[context])[action]).findLast((keys) => keys !== undefined)
      return keys === undefined ? undefined : [keys].flat().flatMap((key) => string(key) ?? [])
    }
    const all = JSON.stringify(keymaps).toLowerCase()
    return {
      submit: bound("composer", "submit") ?? bound("global", "submit") ?? ["enter"],
      interrupt: bound("chat", "interrupt_turn") ?? ["esc"],
      free: SPARE.filter((key) => !new RegExp(`"${key}\\b`).test(all)),
    }
  })

export const readKeymap = (
  home: string,
  cwd: string,
  argv: ReadonlyArray<string>,
): Effect.Effect<Keymap, never, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const profiles = valuesOf(argv, "-p", "--profile").map((name) => `${home}/${name}.config.toml`)
    const paths = ["/etc/codex/config.toml", `${home}/config.toml`, ...profiles, `${cwd}/.codex/config.toml`]
    const texts = yield* Effect.forEach(paths, (path) => Effect.orElseSucceed(files.readText(path), () => undefined))
    return yield* keymapIn([...texts.map((text) => text ?? ""), ...valuesOf(argv, "-c", "--config")])
  })

const pressable = (bindings: ReadonlyArray<string>): ReadonlyArray<ReadonlyArray<Key>> =>
  bindings.map(chordOf).filter((keys) => keys !== undefined)

/** Options that add a spare key to submit and, if muster can't press the person's own, to interrupt. Theirs go on working. */
export const withSpareKeys = ({ submit, interrupt, free: [first, second] }: Keymap): ReadonlyArray<string> => {
  const option = (action: string, own: ReadonlyArray<string>, spare: string | undefined): ReadonlyArray<string> =>
    spare === undefined ? [] : ["-c", `tui.keymap.${action}=${JSON.stringify([...own, spare])}`]
  return [
    ...option("composer.submit", submit, first),
    ...(pressable(interrupt).length > 0 ? [] : option("chat.interrupt_turn", interrupt, second)),
  ]
}

export const isSpare = (keys: ReadonlyArray<Key>): boolean => keys.every((key) => SPARE.includes(key.toLowerCase()))

/** Of an action's bindings, a spare key, or else the first that muster can press. */
export const keysFor = (bindings: ReadonlyArray<string>): ReadonlyArray<Key> | undefined =>
  pressable(bindings).findLast(isSpare) ?? pressable(bindings)[0]
