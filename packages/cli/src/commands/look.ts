import { longestWaiting } from "@muster/core"
import { Effect, Schema } from "effect"
import { paintedDiff } from "../output/merges.ts"
import { exitWith, type OutputOptions, show } from "../output/run.ts"
import { safe } from "../output/text.ts"
import { withWorkers } from "./withWorkers.ts"

/** The commands that show a worker's terminal or its work. */

export const screen = (ref: string, options: OutputOptions): Promise<void> =>
  withWorkers(options, (workers) =>
    Effect.flatMap(workers.screen(ref), (screen) =>
      show(options, Schema.Struct({ screen: Schema.String }), { screen }, () => safe(screen)),
    ),
  )

export const attach = (ref: string | undefined, options: OutputOptions): Promise<void> =>
  withWorkers(options, (workers) =>
    Effect.flatMap(ref === undefined ? longestWaiting : Effect.succeed(ref), workers.attach),
  )

export const path = (ref: string, options: OutputOptions): Promise<void> =>
  withWorkers(options, (workers) =>
    Effect.flatMap(workers.directory(ref), (path) =>
      show(options, Schema.Struct({ path: Schema.String }), { path }, () => (process.stdout.isTTY ? safe(path) : path)),
    ),
  )

export const exec = (ref: string, argv: ReadonlyArray<string>): Promise<void> =>
  withWorkers({}, (workers) => Effect.flatMap(workers.exec(ref, argv), exitWith))

export const diff = (ref: string, options: OutputOptions): Promise<void> =>
  withWorkers(options, (workers) =>
    Effect.flatMap(workers.diff(ref), (diff) => {
      // Into a pipe it goes unaltered, so that `git apply` takes it.
      const text = (process.stdout.isTTY ? paintedDiff(diff) : diff).replace(/\n$/, "")
      return show(options, Schema.Struct({ diff: Schema.String }), { diff }, () => text)
    }),
  )
