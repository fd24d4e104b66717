import { Path } from "@effect/platform"
import type { AddedFile, LeftOut } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { makeResolvePath } from "../system/Host.ts"
import { type Candidate, makePlaces, type Places, prepare } from "./add.ts"
import { matchEarlier, sourceOf } from "./file/again.ts"
import { type Draft, refusal } from "./file/Draft.ts"
import { isFinished } from "./record.ts"
import type { TaskFile } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"
import { viewsOf } from "./view.ts"

/** The draft with its source, and a prompt that says where its plan is. A place that is wrong is refused later. */
const makeTracer = Effect.fnUntraced(function* (name: string | undefined, placeFor: Places) {
  const [files, paths, resolvePath] = [yield* FileReader, yield* Path.Path, yield* makeResolvePath]
  const real = yield* Effect.cachedFunction((path: string) =>
    Effect.orElseSucceed(files.realPath(resolvePath(path)), () => undefined),
  )
  const file = name && (yield* real(name))
  return Effect.fnUntraced(function* (draft: Draft) {
    const place = yield* Effect.option(placeFor(draft.request))
    if (place._tag === "None" || draft.identity === undefined) return draft
    // In a shared backlog, it is the same file in every clone.
    const within =
      file && paths.join(place.value.dir, paths.relative((yield* real(draft.request.dir ?? ".")) ?? "/", file))
    const path = within?.startsWith("..") ? file : within
    const whole =
      draft.isPart && path ? `\n\nThe whole plan is in ${path}. Read it if you need more, and don't edit it.` : ""
    const { prompt } = draft.request
    const traced: Candidate = {
      ...draft,
      request: { ...draft.request, prompt: prompt && prompt + whole },
      source: sourceOf(`${place.value.project}\n${path ?? name ?? ""}`, draft.identity),
    }
    return traced
  })
})

/**
 * The tasks from this file that keep their items from being added again. A text without a name may be another one, so
 * only its open tasks do. Whoever has cancelled all of a file's tasks is starting over.
 */
const addedFrom = Effect.fnUntraced(function* (source: string, isNamed: boolean) {
  const tasks = yield* (yield* TaskStore).list({ source, open: isNamed ? undefined : true })
  return tasks.every(({ state }) => state === "cancelled") ? [] : tasks
})

export const addFile = Effect.fnUntraced(function* (file: TaskFile) {
  // The parsers are most of this module's size.
  const { readTaskFile } = yield* Effect.promise(() => import("./file/read.ts"))
  const { drafts, problems, leftOut = [] } = readTaskFile(file)
  if (problems.length > 0) return yield* refusal(problems, file.name)
  // Such a path is another text each time.
  const name = /^\/(dev|proc)\//.test(file.name ?? "") ? undefined : file.name || undefined
  const placeFor = yield* makePlaces
  const traced: ReadonlyArray<Candidate> = yield* Effect.forEach(drafts, yield* makeTracer(name, placeFor))
  const sources = traced.map(({ source }) => source)
  const digests = new Set(sources.flatMap((source) => source?.file ?? []))
  const before = (yield* Effect.forEach(digests, (digest) => addedFrom(digest, name !== undefined))).flat()
  const matches = matchEarlier(
    sources,
    before,
    leftOut.flatMap(({ identity }) => identity ?? []),
  )

  const records = yield* prepare(
    traced.map((draft, at) => ({ ...draft, earlier: matches[at] })),
    placeFor,
    file.name,
  )
  if (!file.dryRun) yield* (yield* TaskStore).add(records)
  const repeated = matches.flatMap((task): ReadonlyArray<LeftOut> =>
    task ? [{ line: null, text: task.name, reason: task.state === "cancelled" ? "cancelled" : "added" }] : [],
  )
  const matched = new Set(matches)
  const added: AddedFile = {
    tasks: yield* viewsOf(records),
    leftOut: [...leftOut.map(({ line, text, reason }) => ({ line, text, reason })), ...repeated],
    outdated: before.filter((task) => name && !isFinished(task) && !matched.has(task)).map((task) => task.name),
    dryRun: file.dryRun === true,
  }
  return added
})
