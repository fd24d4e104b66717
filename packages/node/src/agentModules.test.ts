import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "@effect/vitest"
import { Agents, listAgents } from "@muster/core"
import { BUILT_IN } from "@muster/core/agents/builtIn"
import { Effect, TestClock } from "effect"
import { layerBase } from "./base.ts"

const AGENT = '{ name: "echo", label: "Echo", home: { fallback: "~/.echo" } }'
const CONFIG = '{"agents": {"echo": {"module": "echo.mjs"}}}'

const homeWith = (files: Record<string, string>) => {
  const home = mkdtempSync(join(tmpdir(), "muster-agents-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const save = (name: string, text: string) => writeFileSync(join(home, name), text)
  for (const [name, text] of Object.entries(files)) save(name, text)
  return { home, save }
}
const get = (name: string) => Effect.flatMap(Agents, (agents) => agents.get(name))
const names = Effect.map(listAgents, (agents) => agents.slice(BUILT_IN.length).map(({ name }) => name))

it.effect("a running process gains an agent with the setting, keeps it through a broken file, and loses it", () => {
  const { home, save } = homeWith({ "echo.mjs": `export default ${AGENT}` })
  return Effect.gen(function* () {
    expect((yield* Effect.flip(get("echo"))).message).toContain("agents.echo.module")
    save("config.json", CONFIG)
    expect((yield* get("echo")).label).toBe("Echo")
    save("config.json", "{")
    yield* TestClock.adjust("1 minute")
    expect(yield* names).toEqual(["echo"])
    expect((yield* Effect.flip(get("other"))).message).toContain("is not valid JSON")
    save("config.json", "{}")
    yield* TestClock.adjust("1 minute")
    expect(yield* names).toEqual([])
  }).pipe(Effect.provide(layerBase({ home })))
})

it.effect("a host's agent comes before the setting's", () => {
  const { home } = homeWith({ "config.json": CONFIG, "echo.mjs": `export default ${AGENT}` })
  const own = { name: "echo", label: "Own", home: { fallback: "~/.own" } }
  return Effect.map(Effect.provide(get("echo"), layerBase({ home, agents: [own] })), (agent) => expect(agent).toBe(own))
})

it.effect.each([
  [undefined, "Cannot find module"],
  ["export default {", "SyntaxError"],
  ['throw new Error("no licence")', "no licence"],
  ["export const echo = 1", 'lacks the name "echo", a label, home.fallback'],
  [`export default { ...${AGENT}, headless: { output() {} } }`, "lacks the function headless.launchArguments."],
])("the module %j is refused with its cause, and the other agents work", ([text, cause]) => {
  const { home } = homeWith({ "config.json": CONFIG, ...(text && { "echo.mjs": text }) })
  return Effect.gen(function* () {
    const { message } = yield* Effect.flip(get("echo"))
    expect(message).toContain(cause)
    expect(message).toContain(join(home, "echo.mjs"))
    expect(yield* names).toEqual([])
  }).pipe(Effect.provide(layerBase({ home })))
})
