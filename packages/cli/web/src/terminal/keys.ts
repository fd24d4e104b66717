import { type TerminalInput, TerminalKey } from "@muster/contracts"
import { Either, Schema } from "effect"
import type { KeyboardEvent } from "react"
import { api, call } from "../api/client.ts"

const NAMES: Readonly<Record<string, string>> = {
  Backspace: "BSpace",
  Delete: "DC",
  PageUp: "PPage",
  PageDown: "NPage",
}

/** The key to press in the pane. Undefined for a character, which comes as input, and for what is the browser's. */
export const keyOf = ({ key, ctrlKey, altKey, shiftKey, metaKey }: KeyboardEvent): string | undefined => {
  // Ctrl+V pastes, and Ctrl with Alt is AltGr.
  if (metaKey || (ctrlKey && (altKey || key === "v"))) return undefined
  if (shiftKey && key === "Tab") return "BTab"
  // Agents take either for a new line, and only this one passes through every tmux.
  if (shiftKey && key === "Enter") return "M-Enter"
  const name = NAMES[key] ?? key.replace(/^Arrow/, "")
  return [(ctrlKey ? "C-" : altKey ? "M-" : shiftKey ? "S-" : "") + name, name].find(Schema.is(TerminalKey))
}

/**
 * Sends input in order: what is typed during one request goes with the next. After a failure nothing more goes, as
 * half of a line followed by its Enter would do harm.
 */
export const makeTypist = (viewer: string, onFailure: (message: string) => void): ((input: TerminalInput) => void) => {
  const waiting: Array<TerminalInput> = []
  let isSending = false
  const send = async (): Promise<void> => {
    isSending = true
    while (waiting.length > 0) {
      const outcome = await call(api.terminal.type({ path: { id: viewer }, payload: { input: waiting.splice(0) } }))
      if (Either.isLeft(outcome)) return onFailure(outcome.left.message)
    }
    isSending = false
  }
  return (input) => {
    waiting.push(input)
    if (!isSending) void send()
  }
}
