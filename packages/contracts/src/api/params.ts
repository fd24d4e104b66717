import { Schema } from "effect"

/** An id is only ever looked up, never made part of a path. */
export const ById = Schema.Struct({ id: Schema.String })

export const Count = Schema.NumberFromString.pipe(Schema.int(), Schema.nonNegative())

export const EpochMs = Schema.NumberFromString.pipe(Schema.int()).annotations({ description: "Epoch milliseconds" })
