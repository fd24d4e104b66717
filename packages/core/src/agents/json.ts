/** Tolerant readers for what agents write: a value of the wrong type reads as absent. */
export type JsonObject = Readonly<Record<string, unknown>>

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value)

const EMPTY: JsonObject = {}

/** Empty unless it is an object, so that reads chain: `object(record.message).id`. */
export const object = (value: unknown): JsonObject => (isObject(value) ? value : EMPTY)

export const array = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])

export const string = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined)

export const number = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined)
