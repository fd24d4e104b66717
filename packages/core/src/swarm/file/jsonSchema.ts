import { SwarmFileKeys, SwarmInstanceKeys, SwarmKeys, SwarmMcpKeys } from "@muster/contracts/swarm/file"
import { JSONSchema, Record, type Schema } from "effect"

/** `nested` says what the keys hold that are read in a step of their own. */
const mapOf = <A>(
  keys: Schema.Schema<A>,
  required: ReadonlyArray<string>,
  nested: Readonly<Record<string, object>> = {},
): object => {
  const schema = JSONSchema.fromAST(keys.ast, { definitions: {}, topLevelReferenceStrategy: "skip" })
  const properties = Record.map("properties" in schema ? schema.properties : {}, (property, name) => {
    const { title, description, ...shape } = property
    return { description, ...(nested[name] ?? shape) }
  })
  return { type: "object", required, properties, additionalProperties: false }
}

/** The swarm file's JSON Schema, for editors. It comes from the schemas that `validateSwarm` checks with. */
export const swarmJsonSchema = (): object => {
  const mcp = {
    ...mapOf(SwarmMcpKeys, ["name", "type"]),
    if: { properties: { type: { const: "stdio" } } },
    then: { required: ["command"] },
    else: { required: ["url"] },
  }
  const instance = mapOf(SwarmInstanceKeys, ["description"], {
    mcps: { type: "array", items: mcp },
    hooks: { type: "object", additionalProperties: { type: "array" } },
  })
  const swarm = mapOf(SwarmKeys, ["name", "main", "instances"], {
    instances: { type: "object", minProperties: 1, additionalProperties: instance },
  })
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "muster swarm file",
    ...mapOf(SwarmFileKeys, ["version", "swarm"], { swarm }),
    // Anchors need somewhere to live.
    additionalProperties: true,
  }
}
