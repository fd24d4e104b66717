import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { parseJson } from "../../system/lines.ts"
import type { Key } from "../../system/TerminalBackend.ts"
import type { Lookup } from "../abilities.ts"
import { array, object } from "../json.ts"
import { chordOf } from "../keys.ts"

/** Of Claude Code 2.1's own bindings, those that muster presses. */
const DEFAULTS = {
  enter: "chat:submit",
  "ctrl+x enter": "chat:queueSubmit",
  escape: "chat:cancel",
  "ctrl+s": "chat:stash",
}

export interface Bindings {
  readonly submit: ReadonlyArray<Key> | undefined
  readonly cancel: ReadonlyArray<Key> | undefined
  readonly stash: ReadonlyArray<Key> | undefined
}

/** A default that still holds comes first: it works whether or not Claude Code has accepted the file. */
export const bindingsIn = (text: string | undefined): Bindings => {
  const own = array(object(parseJson(text?.trimStart() ?? "")).bindings)
    .map(object)
    .filter(({ context }) => context === "Chat" || context === "Global")
    .flatMap(({ bindings }) => Object.entries(object(bindings)))
  const actions = new Map<string, readonly [ReadonlyArray<Key>, unknown]>()
  for (const [name, action] of [...Object.entries(DEFAULTS), ...own]) {
    const keys = chordOf(name)
    if (keys) actions.set(keys.join(" "), [keys, action])
  }
  const boundTo = (pattern: RegExp): ReadonlyArray<Key> | undefined =>
    [...actions.values()].find(
      ([keys, action]) => pattern.test(String(action)) && (keys.length === 1 || !actions.get(keys[0] ?? "")?.[1]),
    )?.[0]
  return {
    submit: boundTo(/^chat:(submit|queueSubmit)$/),
    cancel: boundTo(/^chat:cancel$/),
    stash: boundTo(/^chat:stash$/),
  }
}

/** Read for each use, as Claude Code takes the file up again whenever it is saved. */
export const readBindings = (home: string): Lookup<Bindings> =>
  Effect.flatMap(FileReader, (files) => files.readText(`${home}/keybindings.json`)).pipe(
    // Claude Code goes by its defaults, too, when it can't read the file.
    Effect.orElseSucceed(() => undefined),
    Effect.map(bindingsIn),
  )
