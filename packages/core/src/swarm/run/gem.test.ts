import { Effect } from "effect"
import { expect, it } from "vitest"
import { layerMusterMemory } from "../../testing/index.ts"
import { copyGemRun } from "./gem.ts"
import { listSwarmRuns } from "./listing.ts"

const ID = "20260203_140000"
const CONFIG = "version: 1\nswarm: {name: Team, main: lead, instances: {lead: {description: L}}}"

const files = Object.fromEntries(
  ["api", "shop"].flatMap((project) => {
    const folder = `/home/dev/.claude-swarm/sessions/${project}/${ID}`
    return [
      [`/${project}/README.md`, ""],
      [`${folder}/config.yml`, CONFIG],
      [`${folder}/lead.mcp.json`, "{}"],
      [`${folder}/start_directory`, `/${project}`],
    ]
  }),
)

it("runs that the gem started in one second in two projects get different ids, since workers are ended by id", () =>
  Effect.gen(function* () {
    const [first, second] = yield* Effect.forEach(yield* listSwarmRuns, copyGemRun)
    expect(first!.id).toBe(ID)
    expect(second!.id).not.toBe(ID)
  }).pipe(Effect.provide(layerMusterMemory({ files })), Effect.runPromise))
