import { ProcessError } from "@muster/contracts"
import { Context, Effect, Layer } from "effect"
import type { Program } from "../system/ProcessLauncher.ts"
import { type Confinement, Sandbox } from "../system/Sandbox.ts"
import { SANDBOX_VARIABLE } from "../system/sandboxWords.ts"

/** A test's hand on the in-memory sandbox. */
export class MemorySandbox extends Context.Tag("muster/testing/MemorySandbox")<
  MemorySandbox,
  {
    /** All that has been contained, oldest first. */
    readonly contained: Effect.Effect<ReadonlyArray<{ program: Required<Program>; confinement: Confinement }>>
    /** Makes it a machine on which no sandbox can start, or with undefined mends that. */
    readonly obstruct: (obstacle: string | undefined) => Effect.Effect<void>
  }
>() {}

/** It notes what each program may do, and stops none from doing more. */
export const layerSandboxMemory: Layer.Layer<Sandbox | MemorySandbox> = Layer.syncContext(() => {
  const contained: Array<{ program: Required<Program>; confinement: Confinement }> = []
  let obstacle: string | undefined
  const sandbox = Sandbox.of({
    obstacle: Effect.sync(() => obstacle),
    contain: (program, confinement) =>
      Effect.suspend(() => {
        if (obstacle !== undefined) return new ProcessError({ message: obstacle })
        contained.push({ program, confinement })
        return Effect.succeed({ ...program, env: { ...program.env, [SANDBOX_VARIABLE]: "1" } })
      }),
  })
  return Context.make(Sandbox, sandbox).pipe(
    Context.add(MemorySandbox, {
      contained: Effect.sync(() => [...contained]),
      obstruct: (given) => Effect.sync(() => void (obstacle = given)),
    }),
  )
})
