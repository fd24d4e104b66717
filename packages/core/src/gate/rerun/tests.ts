import { Effect } from "effect"
import { foldersAbove, isFixture } from "../paths.ts"
import { isSameButForImports } from "./references.ts"
import { type Edit, isPlainText, READS_AT_ONCE, type Survey, type Touched } from "./survey.ts"
import { standInFor, standsAlone } from "./testFiles.ts"

/** Takes the work's new tests out of a second run, since they may need what is put back. */
export const withoutNewTests = <E>({ files, isTest, before, after, newSuites }: Survey<E>): ReadonlyArray<Edit> => {
  const picked = [...before.words, ...after.words].filter((word) => word.includes("::"))
  return files.flatMap(({ from, to }): ReadonlyArray<Edit> => {
    if (from !== undefined || to === undefined || !isTest(to)) return []
    // Nothing of a new package's is put back, and its runner would fail for want of tests.
    if (foldersAbove(to).some((folder) => newSuites.has(folder) && !isTest(`${folder}/file`))) return []
    const text = isFixture(to) ? undefined : standInFor(to)
    if (text !== undefined && !picked.some((word) => word.includes(to))) return [[to, { text }]]
    const isNamed = before.paths.has(to) || after.paths.has(to) || picked.some((word) => word.includes(to))
    return isNamed ? [] : [[to, "before"]]
  })
}

/** The target's tests that the work has changed by more than its renames call for. */
export const testsToPutBack = Effect.fnUntraced(function* <E>(survey: Survey<E>) {
  const { files, read, isTest, isInSight, followInTests } = survey
  const hasMoves = files.some(({ from, to }) => from !== undefined && to !== undefined && from !== to)

  const putBack = Effect.fnUntraced(function* ({ from = "", to, isLink }: Touched) {
    const isMoved = to !== undefined && to !== from
    const vacated: ReadonlyArray<Edit> = isMoved && isTest(to) && !survey.after.paths.has(to) ? [[to, "before"]] : []
    const asItWas: ReadonlyArray<Edit> = [[from, "before"], ...vacated]
    if (!hasMoves || to === undefined || isLink) return asItWas
    const [before = "", after = ""] = yield* Effect.all([read("before", from), read("after", to)])
    const place = { from, to: !isMoved || isInSight({ from, to }) ? to : from }
    if (!isPlainText(before)) return isMoved && place.to === to && before === after ? [] : asItWas
    const text = followInTests(before, after, place)
    const edit: Edit = [place.to, text === before && place.to === from ? "before" : { text }]
    if (place.to !== to) return [edit, ...vacated]
    return isSameButForImports(text, after) ? [] : [edit]
  })

  const touched = files.filter(({ from }) => from !== undefined && isTest(from))
  const edits = (yield* Effect.forEach(touched, putBack, { concurrency: READS_AT_ONCE })).flat()
  return edits.every(([path]) => standsAlone(path)) ? edits : [...edits, ...withoutNewTests(survey)]
})
