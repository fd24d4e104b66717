import { Schema } from "effect"

/** All that a pane shows at one moment. */
export const TerminalScreen = Schema.Struct({
  columns: Schema.Int,
  /** One line for each row. Its only control sequences are those that set colour and style. */
  text: Schema.String,
  /** From 0. Null while the program hides it. */
  cursor: Schema.NullOr(Schema.Struct({ column: Schema.Int, row: Schema.Int })),
})
export type TerminalScreen = typeof TerminalScreen.Type

/** What one viewer of a worker's terminal is sent, at each change. */
export const TerminalFrame = Schema.Struct({
  /** Names this viewer when it takes the keyboard and types. */
  viewer: Schema.String,
  /** `held`: by this viewer. `none`: muster can only show this pane. */
  keyboard: Schema.Literal("free", "held", "none"),
  screen: TerminalScreen,
})
export type TerminalFrame = typeof TerminalFrame.Type

/** A key that is no character, as tmux names it. `C-` is Ctrl, `M-` is Alt and `S-` is Shift. */
export const TerminalKey = Schema.String.pipe(
  Schema.pattern(
    /^([CM]-[a-z]|([CMS]-)?(Up|Down|Left|Right)|(M-)?(Enter|BSpace)|Escape|B?Tab|Home|End|[PN]Page|DC|F([1-9]|1[0-2]))$/,
  ),
)

const MAX_TYPED = 10_000

/** Characters as if they were typed, a paste, or a key. */
export const TerminalInput = Schema.Union(
  Schema.Struct({ text: Schema.String.pipe(Schema.maxLength(MAX_TYPED)) }),
  Schema.Struct({ paste: Schema.String }),
  Schema.Struct({ key: TerminalKey }),
)
export type TerminalInput = typeof TerminalInput.Type
