import type { TaskRequest } from "@muster/contracts"
import { Array, Effect } from "effect"
import { Forge, type HostedRepository, type Issue } from "../../forge/Forge.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { type Draft, type Problem, refusal, type Span } from "../file/Draft.ts"
import type { TaskRecord } from "../record.ts"
import { TaskStore } from "../TaskStore.ts"
import { promptFrom } from "./words.ts"

/** Makes tasks of issues: one for each, in the order that the forge gives them. */

export interface IssueDraft extends Draft {
  readonly issue?: Issue
  readonly earlier?: TaskRecord
}

/** Gives a request's target. */
type PlaceFor<E, R> = (request: TaskRequest) => Effect.Effect<{ readonly into: string }, E, R>

const hostOf = Effect.fnUntraced(function* <E, R>(request: TaskRequest, placeFor: PlaceFor<E, R>) {
  const { into } = yield* placeFor(request)
  return yield* (yield* Forge).open((yield* makeResolvePath)(request.dir ?? "."), into)
})

/** By address: the latest task of each of these issues, and of those that they depend on. */
const tasksFor = Effect.fnUntraced(function* (issues: ReadonlyArray<Issue>) {
  const urls = issues.flatMap((issue) => [issue, ...issue.dependencies]).map(({ url }) => url)
  const found = urls.length === 0 ? [] : yield* (yield* TaskStore).list({ issues: Array.dedupe(urls) })
  const [live, cancelled] = Array.partition(found, ({ state }) => state === "cancelled")
  return new Map([...cancelled, ...live].flatMap((task) => (task.issue ? [[task.issue.url, task] as const] : [])))
})

/** `isTaken` says whether an issue has a task, or is about to. */
const whyNot = (
  { number, state, text, dependencies }: Issue,
  isTaken: (url: string) => boolean,
): string | undefined => {
  if ("refusal" in text) return text.refusal
  if (state !== "open") return `Issue #${number} is closed.`
  const blocker = dependencies.find(({ url, isOpen }) => isOpen && !isTaken(url))
  return blocker && `Issue #${number} depends on ${blocker.url}, which is open and has no task.`
}

/** `team/shop#12` is `#12` in that repository. */
const refIn = ({ url }: HostedRepository, ref: number | string): number | string => {
  const [, path, number] = /^([^#:]+)#(\d+)$/.exec(String(ref)) ?? []
  return path !== undefined && url.toLowerCase().endsWith(`/${path.toLowerCase()}`) ? Number(number) : ref
}

/** A draft for each open issue with the request's label that never had a task, and why any was left out. */
export const draftsByLabel = Effect.fnUntraced(function* <E, R>(
  { label = "", ...request }: TaskRequest,
  placeFor: PlaceFor<E, R>,
  except: ReadonlyArray<number> = [],
) {
  if ((request.prompt ?? request.issue ?? request.name) !== undefined || label.trim() === "")
    return yield* refusal([{ line: undefined, message: "A label is a word, and takes no prompt, issue or name." }])
  const found = yield* (yield* hostOf(request, placeFor)).labelled(label, except)
  const tasks = yield* tasksFor(found)
  const [fresh, taken] = Array.partition(found, ({ url }) => tasks.has(url))
  const left = new Map(fresh.map((issue) => [issue.url, issue]))
  const leftOut: Array<string> = []
  for (let size = -1; size !== left.size;) {
    size = left.size
    for (const issue of left.values()) {
      const why = whyNot(issue, (url) => tasks.has(url) || left.has(url))
      if (why === undefined) continue
      leftOut.push(why)
      left.delete(issue.url)
    }
  }
  const drafts = [...left.values()].map((issue): IssueDraft => ({ request, issue }))
  return { drafts, leftOut, taken: taken.map(({ number }) => number) }
})

/** Reads the issues that the drafts name, with one call for each repository. */
const readIssues = Effect.fnUntraced(function* <E, R>(drafts: ReadonlyArray<IssueDraft>, placeFor: PlaceFor<E, R>) {
  const wanted = new Map<HostedRepository, Array<readonly [IssueDraft, number | string]>>()
  for (const draft of drafts) {
    const { request, earlier } = draft
    if (request.issue === undefined || earlier !== undefined) continue
    const hosted = yield* hostOf(request, placeFor)
    if (!wanted.has(hosted)) wanted.set(hosted, [])
    wanted.get(hosted)?.push([draft, refIn(hosted, request.issue)])
  }
  const issues = new Map<IssueDraft, Issue | undefined>()
  for (const [hosted, some] of wanted) {
    const read = yield* hosted.issues(some.map(([, ref]) => ref))
    for (const [at, [draft]] of some.entries()) issues.set(draft, read[at])
  }
  return drafts.map((draft) => draft.issue ?? issues.get(draft))
})

/**
 * The drafts in their places, those for issues with their prompts and order. One whose issue has a task stands for that
 * task, as do the drafts that are added at the end for the others to follow.
 */
export const withIssues = Effect.fnUntraced(function* <D extends IssueDraft, E, R>(
  drafts: ReadonlyArray<D>,
  placeFor: PlaceFor<E, R>,
  file: string | undefined,
) {
  const issues = yield* readIssues(drafts, placeFor)
  const tasks = yield* tasksFor(issues.filter((issue) => issue !== undefined))
  const places = new Map(issues.flatMap((issue, at) => (issue ? [[issue.url, at] as const] : [])))
  const known: Array<IssueDraft> = []
  const spanOf = (url: string): Span => {
    const at = places.get(url) ?? drafts.length + known.push({ request: {}, earlier: tasks.get(url) }) - 1
    places.set(url, at)
    return [at, at]
  }
  const problems: Array<Problem> = []
  const warnings: Array<string> = []
  const all = drafts.map((draft, at): D => {
    const [issue, { request }] = [issues[at], draft]
    if (issue === undefined) return draft
    const { number, url, text, dependencies, unverified } = issue
    const earlier = tasks.get(url)
    if (earlier !== undefined && earlier.state !== "cancelled") {
      warnings.push(`Issue #${number} has a task already: ${earlier.name}, which is ${earlier.state}.`)
      return { ...draft, earlier }
    }
    const why =
      request.prompt !== undefined
        ? "Give a prompt or an issue, not both."
        : places.get(url) !== at
          ? `Issue #${number} is given twice.`
          : whyNot(issue, (other) => places.has(other) || tasks.has(other))
    if (why !== undefined) problems.push({ line: draft.lineOf?.("issue"), message: why })
    if (why !== undefined || "refusal" in text) return draft
    if (unverified.length > 0)
      warnings.push(
        `Issue #${number} is without the comments of ${unverified.join(", ")}: the token may not see whether they can write.`,
      )
    return {
      ...draft,
      issue,
      title: `${number} ${text.title}`,
      request: { ...request, prompt: promptFrom(issue, text.title, text.body) },
      follows: [...(draft.follows ?? []), ...dependencies.flatMap((one) => (one.isOpen ? [spanOf(one.url)] : []))],
    }
  })
  if (problems.length > 0) return yield* refusal(problems, file)
  yield* Effect.forEach(warnings, (warning) => Effect.logWarning(warning))
  return [...all, ...known]
})
