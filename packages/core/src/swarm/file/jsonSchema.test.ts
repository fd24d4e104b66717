import { readFileSync } from "node:fs"
import { Ajv } from "ajv"
import { expect, it } from "vitest"
import { parse } from "yaml"
import { swarmJsonSchema } from "./jsonSchema.ts"

const fits = new Ajv({ strictTypes: false, strictTuples: false }).compile(swarmJsonSchema())
const withInstance = (a: object) => ({ version: 1, swarm: { name: "T", main: "a", instances: { a } } })

it.each(["feature", "review"])("the JSON Schema accepts the %s example", (name) => {
  const text = readFileSync(new URL(`../../../../../examples/swarms/${name}.yml`, import.meta.url), "utf8")
  fits(parse(text, { merge: true }))
  expect(fits.errors).toBeNull()
})

it.each([
  [{ description: "A", directory: ["a", "b"], mcps: [{ name: "x", type: "http", url: "u" }] }, true],
  [{}, false],
  [{ description: "A", modle: "opus" }, false],
  [{ description: "A", allowed_tools: "Read" }, false],
  [{ description: "A", mcps: [{ name: "x", type: "stdio" }] }, false],
])("the JSON Schema's verdict on the instance %j is %s", (instance, verdict) => {
  expect(fits(withInstance(instance))).toBe(verdict)
})
