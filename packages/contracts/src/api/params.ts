import { HttpApiEndpoint, HttpApiSchema } from "@effect/platform"
import { Schema } from "effect"

/** An id is only ever looked up, never made part of a path. */
const ById = Schema.Struct({ id: Schema.String })

export const Count = Schema.NumberFromString.pipe(Schema.int(), Schema.nonNegative())

export const EpochMs = Schema.NumberFromString.pipe(Schema.int()).annotations({ description: "Epoch milliseconds" })

export const Listing = Schema.Struct({
  all: Schema.optional(Schema.BooleanFromString),
  project: Schema.optional(Schema.String),
})

type ForOne<Method extends "GET" | "POST"> = <Name extends string>(
  name: Name,
  path: `/${string}`,
) => HttpApiEndpoint.HttpApiEndpoint<Name, Method, typeof ById.Type>

/** Routes whose path has an `:id`. */
export const getOne: ForOne<"GET"> = (name, path) => HttpApiEndpoint.get(name, path).setPath(ById)
export const postOne: ForOne<"POST"> = (name, path) => HttpApiEndpoint.post(name, path).setPath(ById)

export const serverSent = (description: string): Schema.Schema<string> =>
  HttpApiSchema.Text({ contentType: "text/event-stream" }).annotations({
    description: `Server-sent events: ${description}`,
  })
