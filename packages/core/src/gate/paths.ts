import { Array } from "effect"
import picomatch from "picomatch/posix"

/** Paths as git names them: from the repository's top, which is "". */

export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1)
export const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")))
export const segmentsOf = (path: string): ReadonlyArray<string> => path.split("/").filter(Boolean)

/** The folders that hold it, outermost first, without the top. */
export const foldersAbove = (path: string): ReadonlyArray<string> =>
  [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))

export const resolve = (folder: string, path: string): string => {
  const segments: Array<string> = []
  for (const segment of segmentsOf(`${folder}/${path}`)) {
    if (segment === "..") segments.pop()
    else if (segment !== ".") segments.push(segment)
  }
  return segments.join("/")
}

export const sharedLength = (one: ReadonlyArray<string>, other: ReadonlyArray<string>): number =>
  Array.takeWhile(one, (segment, at) => segment === other[at]).length

/** As an import would name it: with `./` or `../`. */
export const relative = (folder: string, path: string): string => {
  const [from, to] = [segmentsOf(folder), segmentsOf(path)]
  const shared = sharedLength(from, to)
  const up = from.slice(shared).map(() => "..")
  return [...(up.length > 0 ? up : ["."]), ...to.slice(shared)].join("/")
}

/** Folders of tests' data. What lies there only imitates a project's settings, dependencies or leftovers. */
export const FIXTURES: ReadonlyArray<string> = ["fixtures/", "__fixtures__/", "testdata/", "test-data/", "test_data/"]

export type Matcher = (path: string) => boolean

/** One line of a `.gitignore`, as globs for the whole path. */
const expand = (pattern: string): ReadonlyArray<string> => {
  const bare = pattern.replace(/\/$/, "")
  const glob = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`
  return pattern.endsWith("/") ? [`${glob}/**/*`] : [glob, `${glob}/**`]
}

/**
 * Reads patterns much as git reads a `.gitignore`. One without a slash matches at any depth, a folder stands for all
 * that is in it, `!` takes paths out again, and the last that matches decides.
 */
export const matcher = (patterns: ReadonlyArray<string>): Matcher => {
  const rules = patterns
    .map((pattern) => ({ isIn: !pattern.startsWith("!"), glob: pattern.trim().replace(/^!/, "") }))
    .filter(({ glob }) => /[^./]/.test(glob))
  if (!Array.isNonEmptyArray(rules)) return () => false
  const runs = Array.groupWith(rules, (one, other) => one.isIn === other.isIn).map((run) => {
    const sources = run.flatMap(({ glob }) => expand(glob)).map((glob) => picomatch.makeRe(glob, { dot: true }).source)
    // With `s`, a line break in a file's name hides nothing.
    return { isIn: run[0].isIn, pattern: new RegExp(sources.join("|"), "s") }
  })
  return (path) => runs.findLast(({ pattern }) => pattern.test(path))?.isIn ?? false
}

export const isFixture: Matcher = matcher(FIXTURES)
