import { ProjectList } from "@muster/contracts"
import { addProjects, ProjectCatalog, removeProjects } from "@muster/core"
import type { BaseServices } from "@muster/node/base"
import { layerHistory } from "@muster/node/history"
import { Effect } from "effect"
import { type Failure, type OutputOptions, runCommand, show } from "../output/run.ts"
import { shortPath } from "../output/text.ts"

const inWords = ({ projects }: ProjectList): string =>
  projects.map(shortPath).join("\n") || "No projects. `muster projects add PATH` adds one."

const listAfter = (
  options: OutputOptions,
  change: Effect.Effect<void, Failure, BaseServices | ProjectCatalog>,
): Promise<void> =>
  runCommand(
    options,
    Effect.gen(function* () {
      yield* change
      yield* show(options, ProjectList, { projects: yield* (yield* ProjectCatalog).list }, inWords)
    }).pipe(Effect.provide(layerHistory())),
  )

export const list = (options: OutputOptions): Promise<void> => listAfter(options, Effect.void)

export const add = (paths: ReadonlyArray<string>, options: OutputOptions): Promise<void> =>
  listAfter(options, addProjects(paths))

export const remove = (paths: ReadonlyArray<string>, options: OutputOptions): Promise<void> =>
  listAfter(options, removeProjects(paths))
