import { type AnyKey, FURTHER_KEYS } from "../system/TerminalBackend.ts"

const PRESSABLE: ReadonlyArray<AnyKey> = [
  "Enter",
  "Escape",
  "Tab",
  "F12",
  "C-a",
  "C-e",
  "C-k",
  "C-s",
  "C-u",
  "C-y",
  ...FURTHER_KEYS,
]

const keyOf = (name: string): AnyKey | undefined => {
  const usual = name
    .replace(/^(ctrl|control)[+-]/, "c-")
    .replace(/^esc$/, "escape")
    .replace(/^return$/, "enter")
  return PRESSABLE.find((key) => key.toLowerCase() === usual)
}

/** The keys of a binding as the agents' settings write it, such as `ctrl+x enter`. Undefined if muster can't press one. */
export const chordOf = (binding: string): ReadonlyArray<AnyKey> | undefined => {
  const keys = binding.trim().toLowerCase().split(/\s+/).map(keyOf)
  return keys.every((key) => key !== undefined) ? keys : undefined
}
