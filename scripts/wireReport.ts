// What the servers accept and answer, as text for api/.
import { OpenApi } from "@effect/platform"
import { MusterApi } from "@muster/contracts"
import { array, type JsonObject, object } from "@muster/core/agents/json"
import { WORKFLOWS } from "@muster/core/team/tools/workflows"
import { makeTeamServer } from "../packages/cli/src/mcp/team.ts"

/** A line for each key of a JSON Schema, down through its objects and lists. */
const keysOf = (schema: JsonObject, path: string, depth: number): ReadonlyArray<string> => [
  ...array(schema.anyOf).flatMap((member) => keysOf(object(member), path, depth)),
  ...(schema.items === undefined ? [] : keysOf(object(schema.items), `${path.replace(/\.$/, "")}[].`, depth)),
  ...Object.entries(object(schema.properties)).flatMap(([key, value]) => {
    const { default: fallback } = object(value)
    const mark = array(schema.required).includes(key) ? "" : "?"
    const own = `${path}${key}${mark}${fallback === undefined ? "" : ` = ${JSON.stringify(fallback)}`}`
    return [own, ...(depth > 1 ? keysOf(object(value), `${path}${key}.`, depth - 1) : [])]
  }),
]

const entry = (heading: string, lines: ReadonlyArray<string>): string =>
  [heading, ...[...new Set(lines)].sort().map((line) => `  ${line}`)].join("\n")

const jsonOf = (message: unknown): JsonObject =>
  object(object(object(object(message).content)["application/json"]).schema)

/** An answer's own keys only: contracts.txt has what lies below them. */
export const routes = (): Array<string> =>
  Object.entries(OpenApi.fromApi(MusterApi).paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { parameters, requestBody, responses }]) =>
      entry(`${method.toUpperCase()} ${path}`, [
        ...parameters.map((one) => `${one.in} ${one.name}${one.required ? "" : "?"}`),
        ...keysOf(jsonOf(requestBody), "body ", Infinity),
        ...keysOf(jsonOf(responses[200]), "answer ", 1),
      ]),
    ),
  )

export const tools = (): Array<string> => [
  ...makeTeamServer().tools.map(({ name, effect, inputSchema }) =>
    entry(`tool ${name} (${effect})`, keysOf(inputSchema(), "", Infinity)),
  ),
  ...WORKFLOWS.map(({ name, argument }) => entry(`prompt ${name}`, argument ? [`${argument.name}?`] : [])),
]
