import { FileSystem, Path } from "@effect/platform"
import { Effect, Option } from "effect"
import picomatch from "picomatch/posix"
import { Host, makeResolvePath } from "../../system/Host.ts"

export type PathNeeds = FileSystem.FileSystem | Host | Path.Path

/** As many as Linux follows. */
const MAX_LINKS = 40

/** Where an absolute path leads, step by step as the kernel goes. Its end need not exist, and a link may dangle. */
const follow = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const steps = path.split("/")
  let [reached, links] = ["/", 0]
  for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
    const next = join(reached, step)
    // Reading fails for all that is not a link.
    const target = links < MAX_LINKS ? yield* Effect.option(fs.readLink(next)) : Option.none()
    if (Option.isNone(target)) reached = next
    else {
      links++
      steps.unshift(...target.value.split("/"))
      if (target.value.startsWith("/")) reached = "/"
    }
  }
  return reached
})

/** The files that a path may mean: a tool can drop `..` before it follows links, or leave that to the kernel. */
const destinations = Effect.fnUntraced(function* (path: string, cwd: string) {
  const tidy = (yield* makeResolvePath)(path, cwd)
  const raw = path.startsWith("/") ? path : path.startsWith("~") ? tidy : `${cwd}/${path}`
  return { tidy, real: yield* Effect.forEach(new Set([tidy, raw]), follow) }
})

/** A glob below a folder. The folder is kept apart, since its name may hold `[` or `*`. */
interface RootedGlob {
  readonly root: string
  readonly glob: string
}

const rootedGlobs = Effect.fnUntraced(function* (pattern: string, cwd: string, bareNamesFrom: string) {
  const { join } = yield* Path.Path
  const { home } = yield* Host
  const written = pattern.endsWith("/") ? `${pattern}**` : pattern
  const below = (folder: string, rest: string): RootedGlob => {
    const steps = rest.split("/")
    const fixed = steps.findIndex((step) => /[*?[{\\]/.test(step))
    if (fixed < 0) return { root: join(folder, rest), glob: "" }
    return { root: join(folder, ...steps.slice(0, fixed)), glob: steps.slice(fixed).join("/") }
  }
  if (written.startsWith("//")) return [below("/", written)]
  if (written.startsWith("~/")) return [below(home, written.slice(2))]
  // The gem starts `/src` at the root of the disk, and the agent at the project.
  if (written.startsWith("/")) return [below("/", written), below(cwd, written)]
  if (!written.includes("/") && !/^\.\.?$/.test(written)) return [below(bareNamesFrom, `**/${written}`)]
  return [below(cwd, written)]
})

const makeMatcher = Effect.fnUntraced(function* (
  globs: ReadonlyArray<RootedGlob>,
  { contents, anyCase }: { contents: boolean; anyCase: boolean },
) {
  const { relative } = yield* Path.Path
  const followed = yield* Effect.forEach(globs, ({ root, glob }) =>
    Effect.map(follow(root), (root) => ({ root, glob })),
  )
  const options = { dot: true, nonegate: true, noextglob: true, nocase: anyCase }
  const fold = (text: string): string => (anyCase ? text.toLowerCase() : text)
  return (path: string): boolean =>
    [...globs, ...followed].some(({ root, glob }) => {
      const rest = relative(fold(root), fold(path))
      if (rest === ".." || rest.startsWith("../")) return false
      if (glob === "") return contents || rest === ""
      if (rest === "") return glob === "**"
      return picomatch(contents ? [glob, `${glob}/**`] : glob, options)(rest)
    })
})

/** Whether every file that `path` may mean matches the pattern. */
export const pathIsWithin = (pattern: string, path: string, cwd: string): Effect.Effect<boolean, never, PathNeeds> =>
  Effect.gen(function* () {
    const matches = yield* makeMatcher(yield* rootedGlobs(pattern, cwd, cwd), { contents: false, anyCase: false })
    return (yield* destinations(path, cwd)).real.every(matches)
  })

/** Whether `path`, as written or as resolved, matches the pattern or lies in a folder that does. */
export const pathTouches = (pattern: string, path: string, cwd: string): Effect.Effect<boolean, never, PathNeeds> =>
  Effect.gen(function* () {
    // On macOS `.ENV` opens `.env`.
    const matches = yield* makeMatcher(yield* rootedGlobs(pattern, cwd, "/"), { contents: true, anyCase: true })
    const { tidy, real } = yield* destinations(path, cwd)
    return [tidy, ...real].some(matches)
  })
