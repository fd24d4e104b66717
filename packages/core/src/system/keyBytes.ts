import type { Key } from "./TerminalBackend.ts"

const NAMED: Readonly<Record<string, string>> = {
  Enter: "\r",
  Escape: "\x1b",
  Tab: "\t",
  BSpace: "\x7f",
  Space: " ",
  Up: "\x1b[A",
  Down: "\x1b[B",
  Right: "\x1b[C",
  Left: "\x1b[D",
  F5: "\x1b[15~",
  F6: "\x1b[17~",
  F9: "\x1b[20~",
  F10: "\x1b[21~",
  F11: "\x1b[23~",
  F12: "\x1b[24~",
}

const CONTROL_MASK = 0x1f

const keyBytes = (key: Key): string =>
  NAMED[key] ?? (key.startsWith("C-") ? String.fromCharCode(key.charCodeAt("C-".length) & CONTROL_MASK) : key)

/** What a program reads from its terminal for a bracketed paste, if there is text, and then the keys. */
export const inputBytes = (text: string, keys: ReadonlyArray<Key>): string =>
  (text === "" ? "" : `\x1b[200~${text}\x1b[201~`) + keys.map(keyBytes).join("")
