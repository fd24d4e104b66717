import type { Held } from "@muster/contracts"
import { Array, Effect } from "effect"
import type { Change, ChangedFile } from "./Gatekeeper.ts"
import { folderOf, isFixture, matcher, nameOf } from "./paths.ts"

const LARGEST = 5 * 1024 * 1024
/** No program leaves a smaller dump, and a script called `core` is seldom larger. */
const SMALLEST_DUMP = 100 * 1024
/** A fixture may imitate a folder of dependencies, with a few files. */
const MOST_IMITATED = 50
/** Past so many folders of dependencies, the target isn't asked whether it has them. */
const MOST_ASKED = 50

const isLitter = matcher([".DS_Store", "._*", "{Thumbs.db,desktop.ini}", ".*.sw[a-p]", ".#*", "*~"])

const isLeftover = matcher([
  "*.{orig,rej,bak,tmp,pid,pyc,pyo,tsbuildinfo}",
  "*_{BACKUP,BASE,LOCAL,REMOTE}_[0-9]*",
  "*.{heapsnapshot,heapprofile,cpuprofile,hprof,stackdump,dmp,profraw}",
  "{nohup.out,.coverage,.eslintcache,.byebug_history}",
  "*.log",
  "!**/{test,tests,__tests__,spec,docs,examples,samples}/**/*.log",
  "{npm-debug,yarn-debug,yarn-error,pnpm-debug,hs_err_pid*}.log",
])

const isDump = ({ path, size, isLink }: ChangedFile): boolean =>
  /^(vg)?core\.\d+$/.test(nameOf(path)) ||
  (/^(.*\.)?core$/.test(nameOf(path)) && !isLink && (path === "core" || size >= SMALLEST_DUMP))

/** Each matches up to the end of the folder. A `vendor` or a `target` counts only as a package manager fills it. */
const INSTALLED = [
  /(^|\/)(node_modules|bower_components|jspm_packages|\.pnpm-store|\.yarn\/(cache|unplugged))(?=\/|$)/,
  /(^|\/)(\.venv|\.tox|\.nox|\.eggs|\.gradle|\.m2\/repository|__pycache__|\.(pytest|mypy|ruff)_cache|\.nyc_output)(?=\/|$)/,
  /(^|\/)[^/]+(?=\/(pyvenv\.cfg$|lib(64)?\/python[\d.]+\/site-packages\/))/,
  /(^|\/)vendor(?=\/(modules\.txt$|autoload\.php$|composer\/|bundle\/|[\w-]+\.(com|org|net|io|in|dev)\/|[^/]+\/\.cargo-checksum\.json$))/,
  /(^|\/)target(?=\/(CACHEDIR\.TAG$|\.rustc_info\.json$|(debug|release)\/(deps|\.fingerprint)\/|(test-)?classes\/.*\.class$))/,
]
const MARKERS = ["modules.txt", "autoload.php", ".package-lock.json", "pyvenv.cfg"]

/** The outermost folder of dependencies or caches that the path shows. */
export const installedFolderOf = (path: string): string | undefined => {
  const ends = INSTALLED.flatMap((pattern) => {
    const found = pattern.exec(path)
    return found === null ? [] : [found.index + found[0].length]
  })
  return ends.length === 0 ? undefined : path.slice(0, Math.min(...ends))
}

/** The folder, if the path is one of them or lies in one. */
const within = (folders: ReadonlySet<string>, path: string): string | undefined => {
  for (let folder = path; folder !== ""; folder = folderOf(folder)) if (folders.has(folder)) return folder
  return undefined
}

export const junkIn = Effect.fnUntraced(function* <E>({ files, read }: Pick<Change<E>, "files" | "read">) {
  const arrived = files.filter(({ status }) => status === "added" || status === "renamed")
  const added = arrived.filter(({ status }) => status === "added")
  const installed = new Set(added.flatMap(({ path }) => installedFolderOf(path) ?? []))
  const contents = Array.groupBy(added, ({ path }) => `/${within(installed, path) ?? ""}`)
  const inUse = new Set(
    files.flatMap(({ path, from, status }) => (status === "added" ? [] : (within(installed, from ?? path) ?? []))),
  )
  const isTracked = (folder: string): Effect.Effect<boolean, E> =>
    Effect.exists([folder, ...MARKERS.map((marker) => `${folder}/${marker}`)], (path) =>
      Effect.map(read("before", path), (text) => text !== undefined),
    )
  const isImitated = (folder: string): boolean =>
    isFixture(folder) && (contents[`/${folder}`]?.length ?? 0) <= MOST_IMITATED
  const folders = yield* Effect.filter(
    [...installed].filter((folder) => !inUse.has(folder) && !isImitated(folder)),
    (folder, at) => (at < MOST_ASKED ? Effect.negate(isTracked(folder)) : Effect.succeed(true)),
  )

  const heldWhole = new Set(folders)
  const large = added.filter(({ path, size }) => size > LARGEST && within(heldWhole, path) === undefined)
  const isJunk = (file: ChangedFile, path: string): boolean =>
    isLitter(path) || (!isFixture(path) && (isLeftover(path) || isDump({ ...file, path })))
  const left = arrived.filter(
    (file) =>
      within(installed, file.path) === undefined &&
      isJunk(file, file.path) &&
      (file.from === undefined || !isJunk(file, file.from)),
  )
  const kinds = [
    ...(large.length > 0 ? ["a file over 5 MB"] : []),
    ...(folders.length > 0 ? ["a folder of dependencies or caches"] : []),
    ...(left.length > 0 ? ["a file that a tool left behind"] : []),
  ]
  const held: Held = {
    reason: "junk",
    paths: [...folders, ...new Set([...large, ...left].map(({ path }) => path))],
    detail: `The work adds ${new Intl.ListFormat("en").format(kinds)}.`,
  }
  return held
})
