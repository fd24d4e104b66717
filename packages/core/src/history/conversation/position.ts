import { InvalidInputError } from "@muster/contracts"
import { Effect, Schema } from "effect"

/** How far a conversation has been read. */
export const Position = Schema.Struct({
  mark: Schema.String,
  /** Where the oldest message that can still change begins. */
  checkpoint: Schema.Struct({ offset: Schema.NonNegativeInt, index: Schema.NonNegativeInt }),
  /** Where reading ended. */
  seen: Schema.NonNegativeInt,
  /** Broken and over-long lines before `seen`. */
  skipped: Schema.NonNegativeInt,
})
export type Position = typeof Position.Type

const Cursor = Schema.compose(Schema.StringFromBase64Url, Schema.parseJson(Position))

export const encodeCursor: (position: Position) => string = Schema.encodeSync(Cursor)

export const decodeCursor = (cursor: string): Effect.Effect<Position, InvalidInputError> =>
  Effect.mapError(
    Schema.decode(Cursor)(cursor),
    () => new InvalidInputError({ message: "That is not a conversation's cursor. Read without one to get a new one." }),
  )
