import { InvalidInputError, LaunchError, type WorkerRecord } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Agent } from "../../agents/Agent.ts"
import { type AgentSandbox, type ContainedLaunch, sandboxOf } from "../../agents/AgentSandbox.ts"
import { checkoutAbove, type GitCheckout, markContained } from "../../sandbox/checkout.ts"
import { contain } from "../../sandbox/contain.ts"
import { hostOf } from "../../sandbox/packages.ts"
import { FileReader } from "../../system/FileReader.ts"
import { type Environment, Host, makeResolvePath } from "../../system/Host.ts"
import { isWithin } from "../../system/paths.ts"
import { makePrivateFolder } from "../../system/privateFiles.ts"
import type { Program } from "../../system/ProcessLauncher.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { folderOf } from "../store/folder.ts"

/** Puts a worker's agent in the sandbox, with what that agent needs to reach its model and keep its session. */

export const refusalLogOf = (folder: string): string => `${folder}/refused.log`
export const trafficMarkOf = (folder: string): string => `${folder}/traffic`

const ENDPOINT = /(?:base_?url|api_?(?:base|url)|endpoint)\\?["']?\s*[:=]\s*\\?["']?(https?:\/\/[^\s"'\\]+)/gi
/** How settings name the variable that holds a key. */
const KEY_VARIABLE = /(?:env_key\s*=\s*["']?|\{env:)(\w+)/g

const allOf = (pattern: RegExp, text: string): ReadonlyArray<string> =>
  [...text.matchAll(pattern)].map(([, found = ""]) => found)

/** A `*` may stand in a file's name. */
const readSettings = Effect.fnUntraced(
  function* (path: string) {
    const reader = yield* FileReader
    const at = path.lastIndexOf("/") + 1
    const pattern = new RegExp(
      `^${path
        .slice(at)
        .replace(/[^\w*]/g, "\\$&")
        .replaceAll("*", ".*")}$`,
    )
    const names = (yield* reader.list(path.slice(0, at))).filter(({ name }) => pattern.test(name))
    return yield* Effect.forEach(names, ({ name }) => reader.readText(`${path.slice(0, at)}${name}`))
  },
  Effect.orElseSucceed(() => []),
)

/** The agent has had a say in which transcript is its own, and may have put a link there. */
const sessionPlaces = Effect.fnUntraced(function* (
  { sessions }: AgentSandbox,
  launch: ContainedLaunch,
  transcript: string | null,
) {
  if (sessions === undefined) return []
  const [{ all, own }, { realPath }] = [sessions(launch), yield* FileReader]
  yield* Effect.forEach(own, makePrivateFolder)
  const [real, root = all] = [transcript && (yield* realPath(transcript)), yield* realPath(all)]
  const isApart = real && !own.some((folder) => isWithin(real, `${root}${folder.slice(all.length)}`))
  return isApart && isWithin(real, root) && real.endsWith(".jsonl") ? [...own, real] : own
})

/** For a worker that gets no new worktree: the checkout that it is to work in, if any. */
export const checkoutFor = Effect.fnUntraced(function* ({ project_path: dir, read_only }: WorkerRecord) {
  const checkout = yield* checkoutAbove(dir)
  if (read_only) return checkout
  const [top, { home }] = [checkout?.top ?? dir, yield* Host]
  if (isWithin((yield* (yield* FileReader).realPath(home)) ?? home, top))
    return yield* new InvalidInputError({
      message: `A worker that may write all of ${top} could change what your shell runs, so no sandbox would hold it.`,
      advice: [{ options: { dir: "PATH" }, to: "work in a project's folder" }],
    })
  yield* markContained(top, "work")
  return checkout
})

interface Particulars {
  readonly home: string
  readonly isReadOnly: boolean
  /** The variables that its user gave this worker. */
  readonly given: Environment
  /** Where it works, if it has no worktree. */
  readonly checkout: GitCheckout | undefined
}

export const containAgent = Effect.fnUntraced(
  function* (record: WorkerRecord, agent: Agent, program: Required<Program>, particulars: Particulars) {
    const { home, isReadOnly, given } = particulars
    const [needs, resolve, folder] = [sandboxOf(agent), yield* makeResolvePath, yield* folderOf(record.session_id)]
    const { cwd, env, argv } = program
    const launch = { home, cwd, env, now: new Date(yield* Clock.currentTimeMillis) }
    const { worktree_path: worktree, project_path: dir } = record
    const checkout = worktree === null ? particulars.checkout : yield* (yield* Worktrees).contained(worktree)
    const top = checkout?.top ?? dir
    if (!isWithin(cwd, top))
      return yield* new LaunchError({ message: `${dir} has become a link that leads out of ${top}.` })

    const isOwn = (name: string): boolean => needs.variables.test(name) || name in given
    const said = [
      ...Object.entries(env).flatMap(([name, value]) => (isOwn(name) ? `${name}=${value}` : [])),
      ...argv,
      ...(yield* Effect.forEach(needs.settings(launch), (path) => readSettings(resolve(path)))).flat(),
    ].join("\n")
    const keys = allOf(KEY_VARIABLE, said)

    const folders = needs.folders(launch).map(({ path, kept = [], ...rest }) => ({
      ...rest,
      path: resolve(path),
      kept: Object.fromEntries(kept.map((name) => [name, `${folder}/kept/${name}`])),
    }))
    yield* Effect.forEach(
      folders.flatMap(({ path, kept }) => [path, ...Object.values(kept)]),
      makePrivateFolder,
    )
    const site = {
      top,
      checkout,
      root: record.main_repo_path ?? record.project_root,
      role: record.read_only ? "review" : "work",
      access: isReadOnly ? "read" : "write",
    } as const
    return yield* contain({ argv, cwd, env: { ...needs.env, ...env } }, site, {
      write: yield* sessionPlaces(needs, launch, record.transcript_path),
      read: argv.filter((word) => word.startsWith("/") && !isWithin(resolve(word), top)),
      hosts: [...needs.hosts, ...allOf(ENDPOINT, said).flatMap(hostOf)],
      folders,
      places: needs.places(home).map((path) => resolve(path)),
      variables: (name) => isOwn(name) || keys.includes(name),
      log: refusalLogOf(folder),
      traffic: trafficMarkOf(folder),
      lingers: true,
    })
  },
  Effect.mapError(({ message, advice }) => new LaunchError({ message, advice })),
)
