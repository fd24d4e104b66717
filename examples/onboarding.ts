// An onboarding screen's scan: which projects have agents worked in, and which does the host know already?
// It needs no tmux and no native module, and writes nothing.
import { AgentSessionScanner, ProjectCatalog } from "agent-muster/core"
import { layerHistory } from "agent-muster/node"
import { Console, Effect, Layer } from "effect"

/** Stands in for the host's database. */
const known = new Set<string>([process.cwd()])

const catalog = Layer.succeed(ProjectCatalog, {
  has: (path) => Effect.sync(() => known.has(path)),
  list: Effect.sync(() => [...known].sort()),
  add: (path) => Effect.sync(() => void known.add(path)),
  remove: (path) => Effect.sync(() => void known.delete(path)),
})

const program = Effect.gen(function* () {
  const { candidates } = yield* (yield* AgentSessionScanner).scan()
  yield* Console.log(`Projects found: ${candidates.length}`)
  for (const { path, threadCount, sources, alreadyImported } of candidates) {
    yield* Console.log(`[${alreadyImported ? "x" : " "}] ${path}: ${threadCount} sessions of ${sources.join(" and ")}`)
  }
})

await Effect.runPromise(Effect.provide(program, layerHistory({ catalog })))
