import { ProjectList } from "@muster/contracts"
import { addProjects, ProjectCatalog, removeProjects } from "@muster/core"
import { layerHistory } from "@muster/node/history"
import { Effect } from "effect"
import { commandOn, type OutputOptions, show } from "../output/run.ts"
import { shortPath } from "../output/text.ts"

const inWords = ({ projects }: ProjectList): string =>
  projects.map(shortPath).join("\n") || "No projects. `muster projects add PATH` adds one."

const withProjects = commandOn(layerHistory())

const showProjects = Effect.fnUntraced(function* (options: OutputOptions) {
  yield* show(options, ProjectList, { projects: yield* (yield* ProjectCatalog).list }, inWords)
})

export const list = withProjects(function* (options: OutputOptions) {
  yield* showProjects(options)
})

export const add = withProjects(function* (paths: ReadonlyArray<string>, options: OutputOptions) {
  yield* Effect.zipRight(addProjects(paths), showProjects(options))
})

export const remove = withProjects(function* (paths: ReadonlyArray<string>, options: OutputOptions) {
  yield* Effect.zipRight(removeProjects(paths), showProjects(options))
})
