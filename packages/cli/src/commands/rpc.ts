import { Merging, runForeground, serveRpc } from "@muster/core"
import { type LocalServices, layerLocalControl } from "@muster/node/control"
import { Context, Effect, Layer, type Scope, Stream } from "effect"
import { version } from "../../../../package.json"
import { exitWith, runCommand } from "../output/run.ts"

const serve = Effect.gen(function* () {
  const { stdin, stdout, stderr } = process
  // When the link breaks, the writes that are under way go on.
  for (const stream of [stdout, stderr]) stream.removeAllListeners("error").on("error", () => {})
  const merging = Effect.promise(() => import("@muster/node/merging")).pipe(
    Effect.flatMap(({ layerLocalMerging }) => Layer.build(layerLocalMerging)),
    Effect.map(Context.get(Merging)),
    Effect.provide(yield* Effect.context<LocalServices | Scope.Scope>()),
  )
  const input = Stream.async<string>((emit) => {
    stdin.setEncoding("utf8").on("data", (text: string) => void emit.single(text))
    stdin.on("end", () => void emit.end()).on("error", () => void emit.end())
  }, "unbounded")
  yield* serveRpc({
    version,
    input,
    write: (text) => Effect.async((resume) => void stdout.write(text, () => resume(Effect.void))),
    merging: Effect.uninterruptible(yield* Effect.cached(merging)),
  })
}).pipe(Effect.scoped)

/** It has this machine's workers only, so two machines can add each other. */
export const rpc = async ({ run }: { readonly run?: string }): Promise<void> => {
  const command = run === undefined ? serve : Effect.flatMap(runForeground(run), exitWith)
  await runCommand({}, Effect.provide(command, layerLocalControl()))
  // A link that is stalled would hold the streams open.
  process.exit()
}
