import { Path } from "@effect/platform"
import { type AgentName, AgentSessionScanError, type ProjectCandidate } from "@muster/contracts"
import { Effect, Order } from "effect"
import type { TranscriptFile } from "../../agents/AgentHistory.ts"
import type { Agents } from "../../agents/Agents.ts"
import { FileReader } from "../../system/FileReader.ts"
import { type Host, makeResolvePath } from "../../system/Host.ts"
import { isWithin } from "../../system/paths.ts"
import { isoTime } from "../../time.ts"
import { ProjectCatalog } from "../ProjectCatalog.ts"
import { isThrowaway } from "../projectRoot.ts"
import { lastActiveAt, type Skips } from "./inventory.ts"

/** One session's stay in a directory. */
export interface Visit {
  readonly agent: AgentName
  readonly cwd: string | null
  readonly at: number
  /** Its transcript, if `at` is only the time of that file. */
  readonly file?: TranscriptFile
}

/** No message is later than its file, so the newest file or two mostly settle it. */
const latestOf = (visits: ReadonlyArray<Visit>): Effect.Effect<number, never, Agents | FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    let latest = 0
    for (const { at, file } of visits.toSorted((a, b) => b.at - a.at)) {
      if (at <= latest) break
      const info = file && (yield* Effect.orElseSucceed(files.stat(file.path), () => undefined))
      latest = Math.max(latest, file && info ? yield* lastActiveAt({ file, info }) : at)
    }
    return latest
  })

const byRecencyThenPath: Order.Order<ProjectCandidate> = Order.combine(
  Order.mapInput(Order.reverse(Order.string), ({ lastActiveAt }: ProjectCandidate) => lastActiveAt),
  Order.mapInput(Order.string, ({ path }: ProjectCandidate) => path),
)

const addTo = <A>(groups: Map<string, Array<A>>, key: string, item: A): void =>
  void (groups.get(key)?.push(item) ?? groups.set(key, [item]))

/** Groups visits by the real directory, leaving out disposable worktrees, and what is gone unless it is `missing`. */
export const candidatesOf = (
  visits: ReadonlyArray<Visit>,
  worktreeDirs: ReadonlyArray<string>,
  { skip }: Skips,
  missing: ReadonlyArray<string> = [],
): Effect.Effect<
  Array<ProjectCandidate>,
  AgentSessionScanError,
  Agents | FileReader | Host | Path.Path | ProjectCatalog
> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const catalog = yield* ProjectCatalog
    const { basename, isAbsolute } = yield* Path.Path
    const resolve = yield* makeResolvePath
    const realPath = (path: string): Effect.Effect<string | undefined> => Effect.catchAll(files.realPath(path), skip)

    const written = worktreeDirs.map((folder) => resolve(folder))
    const disposable = [...written, ...(yield* Effect.forEach(written, realPath))].filter((it) => it !== undefined)
    const isDisposable = (path: string): boolean =>
      isThrowaway(path) || disposable.some((folder) => isWithin(path, folder))

    const bySpelling = new Map<string, Array<Visit>>()
    for (const visit of visits) if (visit.cwd !== null) addTo(bySpelling, visit.cwd, visit)
    const spellings = new Map<string, Array<string>>()
    for (const cwd of bySpelling.keys()) {
      if (missing.includes(cwd)) addTo(spellings, cwd, cwd)
      const real = isAbsolute(cwd) && !isDisposable(cwd) ? yield* realPath(cwd) : undefined
      if (real === undefined || isDisposable(real)) continue
      if ((yield* Effect.catchAll(files.stat(real), skip))?.kind === "directory") addTo(spellings, real, cwd)
    }

    const candidates = yield* Effect.forEach(spellings, ([path, cwds]) => {
      const own = cwds.flatMap((cwd) => bySpelling.get(cwd) ?? [])
      return Effect.zipWith(
        Effect.exists(new Set([path, ...cwds]), (spelling) => catalog.has(spelling)),
        latestOf(own),
        (alreadyImported, latest) => ({
          path,
          title: basename(path) || path,
          sources: [...new Set(own.map(({ agent }) => agent))].sort(),
          threadCount: own.length,
          lastActiveAt: isoTime(latest),
          alreadyImported,
        }),
      )
    }).pipe(Effect.mapError(({ message }) => new AgentSessionScanError({ operation: "read-projects", message })))
    return candidates.sort(byRecencyThenPath)
  })
