import { Effect } from "effect"
import type { Change, ChangedFile } from "../Gatekeeper.ts"
import { installedFolderOf } from "../junk.ts"
import { folderOf, foldersAbove, type Matcher, nameOf } from "../paths.ts"
import { parseManifest, type Reach, reachOf, scriptsOf } from "./commands.ts"
import { isNoScript, mendOf } from "./manifests.ts"
import { makeIsInSight, movesIn, shiftOf } from "./moves.ts"
import { type Follow, makeFollow, type Move } from "./references.ts"

export type Edit = readonly [path: string, version: "before" | { readonly text: string }]

/** A file that the work has touched. An added one has no `from`, and a deleted one no `to`. */
export interface Touched extends Partial<Move> {
  readonly isLink: boolean
}

/** What both second runs need to know of a change. */
export interface Survey<E> {
  readonly read: Change<E>["read"]
  readonly files: ReadonlyArray<Touched>
  readonly isTest: Matcher
  readonly before: Reach
  readonly after: Reach
  readonly isGone: (folder: string) => boolean
  readonly isInSight: (move: Move) => boolean
  readonly followInTests: Follow
  readonly followInScripts: Follow
  /** The packages that had no script for tests, and now have one. */
  readonly newSuites: ReadonlySet<string>
}

/** Each read starts a process. */
export const READS_AT_ONCE = 4
const MOST_FOLDERS = 40

const touchedIn = (files: ReadonlyArray<ChangedFile>, moves: ReadonlyArray<Move>): ReadonlyArray<Touched> => {
  const [origins, left] = [new Map(moves.map(({ from, to }) => [to, from])), new Set(moves.map(({ from }) => from))]
  return files.flatMap(({ path, status, isLink }): ReadonlyArray<Touched> => {
    if (status === "deleted") return left.has(path) ? [] : [{ from: path, isLink }]
    return [{ from: status === "modified" ? path : origins.get(path), to: path, isLink }]
  })
}

/** The folders that may be packages whose scripts name a changed file. Those of likely scripts come first. */
const workspacesOf = (files: ReadonlyArray<ChangedFile>): ReadonlyArray<string> => {
  const paths = files.flatMap(({ path, from, status }) => (status === "added" ? [] : [from ?? path]))
  const likely = paths.filter((path) => /\.sh$|(^|\/)(scripts?|bin|tools)\/|config/.test(path))
  return [...new Set([...likely, ...paths].flatMap((path) => foldersAbove(path).slice(0, 3)))].slice(0, MOST_FOLDERS)
}

export const survey = Effect.fnUntraced(function* <E>(change: Change<E>, check: string, isTest: Matcher) {
  const readers = {
    before: yield* Effect.cachedFunction((path: string) => change.read("before", path)),
    after: yield* Effect.cachedFunction((path: string) => change.read("after", path)),
  }
  const read: Change<E>["read"] = (side, path) => readers[side](path)
  const own = change.files.filter(({ path }) => installedFolderOf(path) === undefined)
  const moves = movesIn(own, isTest)
  const files = touchedIn(own, moves)

  const before = yield* reachOf(check, readers.before, workspacesOf(own))
  const changesScripts = files.some(({ to }) => to !== undefined && (mendOf(to) !== undefined || before.run.has(to)))
  const after = changesScripts ? yield* reachOf(check, readers.after, workspacesOf(own)) : before

  const shifts = [...new Map(moves.map(shiftOf).map((shift) => [`${shift.from}\0${shift.to}`, shift])).values()]
  const emptied = files.flatMap(({ from, to }) =>
    from !== undefined && from !== to && mendOf(from) ? [folderOf(from)] : [],
  )
  const suspects = [...new Set([...emptied, ...shifts.map(({ from }) => from)])].filter(Boolean).slice(0, MOST_FOLDERS)
  const gone = new Set(
    yield* Effect.filter(suspects, (folder) =>
      Effect.zipWith(
        read("before", folder),
        read("after", folder),
        (old, now) => old !== undefined && now === undefined,
      ),
    ),
  )
  const isGone = (folder: string): boolean => [...foldersAbove(folder), folder].some((one) => gone.has(one))

  const code = moves.filter(({ from }) => !isTest(from))
  const isInSight = makeIsInSight({ before, after, isTest, code, isGone })
  // A test that isn't in sight is put back at its old path, so what refers to that stays right.
  const followed = [...code, ...moves.filter((move) => isTest(move.from) && isInSight(move))]
  const followedShifts = followed.map(shiftOf).filter(({ from, to }) => from !== "" && to !== "")

  const hasTests = (side: "before" | "after", path: string | undefined): Effect.Effect<boolean, E> =>
    path === undefined
      ? Effect.succeed(false)
      : Effect.map(read(side, path), (text) => !isNoScript(scriptsOf(parseManifest(text)).get("test")))
  const newSuites = yield* Effect.filter(
    files.filter(({ to }) => to !== undefined && nameOf(to) === "package.json" && !isTest(to)),
    ({ from, to }) => Effect.zipWith(hasTests("before", from), hasTests("after", to), (had, has) => has && !had),
    { concurrency: READS_AT_ONCE },
  )
  const found: Survey<E> = {
    read,
    files,
    isTest,
    before,
    after,
    isGone,
    isInSight,
    followInTests: makeFollow(followed, followedShifts),
    // A script that names another folder runs other tests, unless the old one is no more.
    followInScripts: makeFollow(
      followed,
      followedShifts.filter(({ from }) => isGone(from)),
    ),
    newSuites: new Set(newSuites.map(({ to = "" }) => folderOf(to))),
  }
  return found
})

/** Whether the text can be written back as it was read. */
export const isPlainText = (text: string): boolean => text.length < 2 ** 21 && !/[\0\uFFFD]/.test(text)
