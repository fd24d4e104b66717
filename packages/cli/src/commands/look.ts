import { longestWaiting } from "@muster/core"
import { Schema } from "effect"
import { exitWith, type OutputOptions, show } from "../output/run.ts"
import { safe } from "../output/text.ts"
import { withWorkers, workers } from "./withWorkers.ts"

/** The commands that show a worker's terminal. */

export const screen = withWorkers(function* (ref: string, options: OutputOptions) {
  const screen = yield* workers.screen(ref)
  yield* show(options, Schema.Struct({ screen: Schema.String }), { screen }, () => safe(screen))
})

export const attach = withWorkers(function* (ref: string | undefined, _options: OutputOptions) {
  yield* workers.attach(ref ?? (yield* longestWaiting))
})

export const path = withWorkers(function* (ref: string, options: OutputOptions) {
  const path = yield* workers.directory(ref)
  yield* show(options, Schema.Struct({ path: Schema.String }), { path }, () =>
    process.stdout.isTTY ? safe(path) : path,
  )
})

export const exec = withWorkers(function* (ref: string, argv: ReadonlyArray<string>) {
  yield* exitWith(yield* workers.exec(ref, argv))
})
