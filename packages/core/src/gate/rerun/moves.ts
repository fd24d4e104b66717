import { Array } from "effect"
import type { ChangedFile } from "../Gatekeeper.ts"
import { folderOf, foldersAbove, type Matcher, matcher, nameOf, segmentsOf, sharedLength } from "../paths.ts"
import type { Reach } from "./commands.ts"
import { type Move, partsOfName, plainOf } from "./references.ts"

/** Which files the work has renamed, and whether a renamed test still runs. */

const subjectOf = (path: string): string => plainOf(partsOfName(path).subject)

/**
 * Git's renames, and those that it misses because a small file has changed too much. A wrong guess does no harm: it is
 * the target's text that runs under the new name.
 */
export const movesIn = (files: ReadonlyArray<ChangedFile>, isTest: Matcher): ReadonlyArray<Move> => {
  let moves = files.flatMap(({ path, from }): ReadonlyArray<Move> => (from === undefined ? [] : [{ from, to: path }]))
  const pathsOf = (status: ChangedFile["status"]): Set<string> =>
    new Set(files.flatMap((file) => (file.status === status && !file.isLink ? [file.path] : [])))
  const [deleted, added] = [pathsOf("deleted"), pathsOf("added")]
  const pair = (oldKey: (path: string) => string, newKey: (path: string) => string = oldKey): void => {
    if (deleted.size === 0) return
    const arrivals = Array.groupBy(added, (path): string => `${isTest(path)} ${newKey(path)}`)
    const departures = Object.entries(Array.groupBy(deleted, (path) => `${isTest(path)} ${oldKey(path)}`))
    const pairs = departures.flatMap(([key, [from, ...others]]) => {
      const [to, ...rivals] = arrivals[key] ?? []
      return to === undefined || others.length + rivals.length > 0 ? [] : [{ from, to }]
    })
    for (const { from, to } of pairs) {
      deleted.delete(from)
      added.delete(to)
    }
    moves = [...moves, ...pairs]
  }
  const bySubject = (): void => {
    const renamed = new Map(moves.map(({ from, to }) => [subjectOf(from), subjectOf(to)]))
    pair(
      (path) => `${renamed.get(subjectOf(path)) ?? "/"} ${partsOfName(path).frame}`,
      (path) => `${subjectOf(path)} ${partsOfName(path).frame}`,
    )
  }
  pair(nameOf)
  bySubject()
  pair((path) => `${folderOf(path)}/${partsOfName(path).frame}`)
  bySubject()
  return moves
}

/** The folder that has moved, if the file went along: `a/x/f` to `b/x/f` is `a` to `b`. */
export const shiftOf = ({ from, to }: Move): Move => {
  const [old, now] = [segmentsOf(folderOf(from)), segmentsOf(folderOf(to))]
  const shared = sharedLength(old.toReversed(), now.toReversed())
  return { from: old.slice(0, old.length - shared).join("/"), to: now.slice(0, now.length - shared).join("/") }
}

/** Names that runners pass over, or that a person gives to what isn't to run. */
const HIDDEN = /^[._](?!_tests__|_snapshots__)|^(testdata|vendor|node_modules)$|skip|disabled|ignore/i

export interface Sight {
  readonly before: Reach
  readonly after: Reach
  readonly isTest: Matcher
  /** The moves of all other files. */
  readonly code: ReadonlyArray<Move>
  readonly isGone: (folder: string) => boolean
}

/**
 * Whether a test that ran at its old path surely runs at its new one: it has followed its code, or the check's
 * scripts have followed it. Any other is run once more at its old path, which an honest move passes too.
 */
export const makeIsInSight = ({ before, after, isTest, code, isGone }: Sight): ((move: Move) => boolean) => {
  const asCode = (path: string): string => path.replace(/(^|\/)src\/test\//, "$1src/main/")
  const subjects = ({ from, to }: Move): string => `${subjectOf(from)}\0${subjectOf(to)}`
  const folders = (move: Move): string => Object.values(shiftOf(move)).join("\0")
  const [renames, shifts] = [new Set(code.map(subjects)), new Set(code.map(folders))]
  const globs = [...before.paths].filter((path) => /^[^!]*\*/.test(path) && path.length < 200).slice(0, 50)
  const selections = globs.map((glob) => matcher([`/${glob}`]))

  return (move) => {
    const { from, to } = move
    const shift = shiftOf(move)

    const isSameName = nameOf(from) === nameOf(to)
    if (before.paths.has(from) && after.paths.has(to)) return true
    const isFolderFollowed =
      isGone(shift.from) && [...after.paths].some((path) => `${path}/`.startsWith(`${shift.to}/`))
    const isHidden = segmentsOf(to).some((name) => HIDDEN.test(name) && !segmentsOf(from).includes(name))
    if (isFolderFollowed && isSameName) return true

    const isDeselected =
      selections.some((selects) => selects(from) && !selects(to)) ||
      foldersAbove(from).some((folder) => before.paths.has(folder) && !to.startsWith(`${folder}/`))
    const hasCodeMoved = renames.has(subjects(move))
    const nameFollows = isSameName || (hasCodeMoved && partsOfName(from).frame === partsOfName(to).frame)
    const folderFollows =
      folderOf(from) === folderOf(to) ||
      (shifts.has(folders({ from: asCode(from), to: asCode(to) })) && (shift.from !== "" || hasCodeMoved))
    return isTest(to) && !isHidden && !isDeselected && nameFollows && folderFollows
  }
}
