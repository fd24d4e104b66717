import type { TerminalError } from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { Program } from "./ProcessLauncher.ts"

/** Names a pane. */
export interface TerminalRef {
  /** `tmux:%3` or `iterm:UUID`. Ids are reused after a restart: check the pane's pid before acting on one. */
  readonly id: string
  /** The tmux socket that holds the pane, or `iterm`. Null: the caller's own server. */
  readonly server: string | null
}

/** A pane that exists now. */
export interface Pane extends TerminalRef {
  /** The pane's first process. */
  readonly pid: number
  /** What the program in it set as its title. */
  readonly title: string
}

/** What a new pane runs, and where. */
export interface OpenRequest {
  /** Panes of one project are kept together. */
  readonly project: string
  readonly name: string
  readonly badge?: string
  readonly layout?: "auto" | "new"
  /** Becomes the pane's first process, with this environment plus the terminal's own variables. */
  readonly program: Required<Program>
  /** A private folder, for the file that carries the program to the pane and is deleted once read. */
  readonly folder: string
  /** Gets the program's standard error, which outlives the pane. */
  readonly stderr: string
}

/** Keys that a person may have bound to what muster does. Those that a terminal keeps for itself are left out. */
// prettier-ignore
export const BINDABLE_KEYS = [
  "Enter", "Escape", "Tab", "F5", "F6", "F9", "F10", "F11", "F12",
  "C-a", "C-b", "C-e", "C-f", "C-g", "C-j", "C-k", "C-l", "C-n", "C-o",
  "C-p", "C-q", "C-r", "C-s", "C-t", "C-u", "C-v", "C-w", "C-x", "C-y",
] as const

/** Named as tmux names them. */
export type Key =
  | "BSpace"
  | "Space"
  | "Up"
  | "Down"
  | "Left"
  | "Right"
  | "C-c"
  | (typeof BINDABLE_KEYS)[number]
  | `${1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9}`
  | "y"

/** Panes that outlive the process that opened them. Input reaches the program even while a person scrolls the pane. */
export class TerminalBackend extends Context.Tag("muster/TerminalBackend")<
  TerminalBackend,
  {
    /** Whether the terminal is installed. It starts nothing. */
    readonly isAvailable: Effect.Effect<boolean>
    /** Whether a pane's id is of this terminal. A worker in another terminal's pane is `unknown`, and is left alone. */
    readonly owns: (id: string) => boolean
    /** Starts the program in a new pane. Fails, with nothing started, if the program or its directory is missing. */
    readonly open: (request: OpenRequest) => Effect.Effect<Pane, TerminalError>
    /** Every live pane of a server, in one call. Empty if the server isn't running. */
    readonly list: (server: string | null) => Effect.Effect<ReadonlyArray<Pane>, TerminalError>
    /** A bracketed paste of exactly `text`, then `keys`, with no gap between them. Fails if the pane is gone. */
    readonly paste: (pane: TerminalRef, text: string, keys?: ReadonlyArray<Key>) => Effect.Effect<void, TerminalError>
    /** Presses the keys in order. Fails if the pane is gone. */
    readonly press: (pane: TerminalRef, keys: ReadonlyArray<Key>) => Effect.Effect<void, TerminalError>
    /** The visible screens, in one call, with SGR sequences where the terminal gives them. "" for a pane that is gone. */
    readonly capture: (panes: ReadonlyArray<TerminalRef>) => Effect.Effect<ReadonlyArray<string>, TerminalError>
    /** Shows the pane to the person at the caller's terminal: switches to it, or attaches until they detach. */
    readonly attach: (pane: TerminalRef) => Effect.Effect<void, TerminalError>
    /** Closing a pane that is gone is no error. */
    readonly close: (pane: TerminalRef) => Effect.Effect<void, TerminalError>
  }
>() {}
