import { Ajv, type ValidateFunction } from "ajv"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import type { Json } from "../forgeHand.ts"
import { REPOSITORY } from "../sandbox.ts"

/** Holds REST requests and replies to GitHub's published description. Whatever doesn't fit it throws. */

const DESCRIPTION = join(REPOSITORY, "e2e/forges/node_modules/@octokit/openapi/generated/api.github.com.json")

export interface Operation {
  readonly id: string
  readonly params: Readonly<Record<string, string>>
  /** Fills in the required fields that `body` lacks, and checks the whole. */
  readonly reply: (status: number, body: unknown) => unknown
}

let described: Json
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false })
/** By schema, as text. */
const validators = new Map<string, ValidateFunction>()

const resolved = (node: Json): Json =>
  node?.$ref === undefined
    ? node
    : resolved(
        node.$ref
          .split("/")
          .slice(1)
          .reduce((at: Json, key: string) => at[key], described),
      )

/** As much of a schema as bears on `value`, without references or OpenAPI's `nullable`. It takes no unknown field. */
function schemaFor(node: Json, value: Json): Json {
  const { nullable, properties, items, oneOf, anyOf = oneOf, allOf, type, required, enum: choices } = resolved(node)
  if (value === null && nullable) return {}
  if (anyOf !== undefined && properties === undefined) return { anyOf: anyOf.map((one: Json) => schemaFor(one, value)) }
  if (allOf !== undefined) return schemaFor(joined(allOf), value)
  if (Array.isArray(value) && items) return { type, items: value.map((one) => schemaFor(items, one)) }
  if (properties === undefined || typeof value !== "object" || value === null) return { type, enum: choices }
  const known = Object.keys(value).filter((key) => key in properties)
  const inner = Object.fromEntries(known.map((key) => [key, schemaFor(properties[key], value[key])]))
  return { type, required, properties: inner, additionalProperties: false }
}

const joined = (parts: Array<Json>): Json => ({
  type: "object",
  required: parts.flatMap((part) => resolved(part).required ?? []),
  properties: Object.assign({}, ...parts.map((part) => resolved(part).properties)),
})

function filled(node: Json, value: Json): Json {
  const {
    nullable,
    properties = {},
    required = [],
    items,
    oneOf,
    anyOf = oneOf,
    allOf,
    type,
    enum: choices,
  } = resolved(node)
  if (value === null || (value === undefined && nullable)) return null
  if (allOf !== undefined) return filled(joined(allOf), value)
  if (anyOf !== undefined) return value ?? filled(anyOf[0], value)
  if (type === "array") return (value ?? []).map((one: Json) => filled(items, one))
  if (type !== "object") return value ?? choices?.[0] ?? { string: "", boolean: false }[type as string] ?? 0
  const keys = new Set<string>([...required, ...Object.keys(value ?? {})])
  return Object.fromEntries([...keys].map((key) => [key, filled(properties[key] ?? {}, value?.[key])]))
}

function check(node: Json, value: unknown, what: string): void {
  const schema = schemaFor(node, value)
  const key = JSON.stringify(schema)
  const validate = validators.get(key) ?? ajv.compile(schema)
  validators.set(key, validate)
  if (!validate(value)) throw new Error(`${what} doesn't fit GitHub's description: ${JSON.stringify(validate.errors)}`)
}

export function operationOf(method: string, url: URL, body: unknown): Operation {
  if (!existsSync(DESCRIPTION)) throw new Error("This needs GitHub's schemas: run `node scripts/setupForges.mjs`.")
  described ??= JSON.parse(readFileSync(DESCRIPTION, "utf8"))
  const parts = url.pathname.split("/")
  const fits = (template: string): boolean =>
    described.paths[template][method.toLowerCase()] !== undefined &&
    template.split("/").length === parts.length &&
    template.split("/").every((part, index) => part.startsWith("{") || part === parts[index])
  const [template] = Object.keys(described.paths)
    .filter(fits)
    .sort((one, other) => one.split("{").length - other.split("{").length)
  if (template === undefined) throw new Error(`GitHub has no ${method} ${url.pathname}.`)

  const { operationId: id, parameters = [], requestBody, responses } = described.paths[template][method.toLowerCase()]
  for (const name of url.searchParams.keys())
    if (!parameters.some((one: Json) => resolved(one).name === name)) throw new Error(`${id} takes no ${name}.`)
  if (body !== undefined || requestBody?.required)
    check(requestBody.content["application/json"].schema, body, `A request of ${id}`)
  const params = template
    .split("/")
    .flatMap((part, index) =>
      part.startsWith("{") ? [[part.slice(1, -1), decodeURIComponent(parts[index] ?? "")]] : [],
    )
  return {
    id,
    params: Object.fromEntries(params),
    reply: (status, given) => {
      // Any request can be refused to a token, though not every description says so.
      if (responses[status] === undefined && ![403, 404].includes(status))
        throw new Error(`${id} never gives ${status}.`)
      const schema = resolved(responses[status])?.content?.["application/json"]?.schema
      const whole = schema === undefined ? given : filled(schema, given)
      if (schema !== undefined) check(schema, whole, `A reply of ${id}`)
      return whole
    },
  }
}
