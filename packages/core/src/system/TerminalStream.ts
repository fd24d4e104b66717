import type { TerminalError, TerminalScreen } from "@muster/contracts"
import { Context, type Effect, type Scope } from "effect"
import type { TerminalRef } from "./TerminalBackend.ts"

export interface PaneLink {
  /** Cheap enough to read many times a second. Undefined once the pane is gone. */
  readonly screen: Effect.Effect<TerminalScreen | undefined, TerminalError>
  /** The characters arrive as typed ones do, not as a paste. */
  readonly type: (text: string) => Effect.Effect<void, TerminalError>
  /** Takes a `TerminalKey`. */
  readonly press: (key: string) => Effect.Effect<void, TerminalError>
}

/** A standing link to a pane, for a person who watches it and types. It never resizes the pane or holds its program up. */
export class TerminalStream extends Context.Tag("muster/TerminalStream")<
  TerminalStream,
  {
    /** Undefined for a pane of some other terminal. */
    readonly open: (pane: TerminalRef) => Effect.Effect<PaneLink | undefined, TerminalError, Scope.Scope>
  }
>() {}
