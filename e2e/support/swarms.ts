import { readFileSync } from "node:fs"
import { join } from "node:path"
import { callMcp, say, type Step } from "@muster/node/testing/model/index"
import { stringify } from "yaml"
import type { Sandbox } from "./sandbox.ts"

/** Writes `NAME.yml`, whose main is the first of the instances, and gives its path. */
export function writeSwarm(box: Sandbox, name: string, instances: Record<string, object>, more: object = {}): string {
  const described = Object.entries(instances).map(([key, keys]) => [key, { description: `The ${key}`, ...keys }])
  const swarm = { name, main: Object.keys(instances)[0], instances: Object.fromEntries(described), ...more }
  return box.write(`${name}.yml`, stringify({ version: 1, swarm }))
}

/** Answers with what the turn's tool calls gave back. */
export const relay = (label: string): Step => say(({ toolResults }) => `${label}(${toolResults.join(" | ")})`)

export const task = (to: string, prompt: string, more: object = {}): Step => callMcp(to, "task", { prompt, ...more })

/** The newest run of the swarm with this name. */
export async function runOf(box: Sandbox, name: string): Promise<{ id: string; folder: string; state: string }> {
  const { runs } = (await box.muster("swarm", "list-sessions", "--limit", "0", "--json")).json
  return runs.find((run: { name: string }) => run.name === name)
}

export const readIn = (folder: string, file: string): string => readFileSync(join(folder, file), "utf8")
