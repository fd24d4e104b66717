// Writes the swarm file's JSON Schema where the package ships it.
import { mkdirSync, writeFileSync } from "node:fs"
import { swarmJsonSchema } from "@muster/core/swarm/file/jsonSchema"

mkdirSync("dist", { recursive: true })
writeFileSync("dist/swarm.schema.json", `${JSON.stringify(swarmJsonSchema(), null, 2)}\n`)
