import { BINDABLE_KEYS, type Key } from "../system/TerminalBackend.ts"

const keyOf = (name: string): Key | undefined => {
  const usual = name
    .replace(/^(ctrl|control)[+-]/, "c-")
    .replace(/^esc$/, "escape")
    .replace(/^return$/, "enter")
  return BINDABLE_KEYS.find((key) => key.toLowerCase() === usual)
}

/** The keys of a binding as the agents' settings write it, such as `ctrl+x enter`. Undefined if muster can't press one. */
export const chordOf = (binding: string): ReadonlyArray<Key> | undefined => {
  const keys = binding.trim().toLowerCase().split(/\s+/).map(keyOf)
  return keys.every((key) => key !== undefined) ? keys : undefined
}
