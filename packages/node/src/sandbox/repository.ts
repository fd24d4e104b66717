import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import type { CopiedRepository } from "@muster/core"
import { type Mount, readOnly, writable } from "./bubblewrap.ts"
import { matches, plainText, replaceWith, withPlainFile } from "./files.ts"
import { takeLargeFiles } from "./largeFiles.ts"

/**
 * A contained program's git works on a copy of the git folder, which borrows the real objects. It can do there what it
 * likes. Afterwards its objects are taken in as from a stranger's push, and one branch is moved.
 */

/** A checkout's state, none of which can name a program. A rebase's can, so one that is unfinished is lost. */
const STATE = [
  "index",
  "sharedindex.*",
  "MERGE_HEAD",
  "MERGE_M*",
  "SQUASH_MSG",
  "AUTO_MERGE",
  "CHERRY_PICK_HEAD",
  "REVERT_HEAD",
]
const SHOWN = ["hooks", "info", "modules", "shallow", "config.worktree"]
/** In the real git folder: the branch that the checkout was on before a contained program detached it. */
const BRANCH_FILE = "muster-branch"
/** There too: the stash of the contained programs, newest first, as `ID message`. */
const STASH_FILE = "muster-stash"

/** Its commits are signed outside, where the keys are. */
const SETTINGS = `
[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false
[core]\n\tlogAllRefUpdates = true\n\tfsmonitor = false\n`

/**
 * Runs inside, and leaves plain files in the folder `$1`. `$2` has the objects, and `$3` is the branch. That follows a
 * switch to another, unless the other lacks its commits: that counts as detaching.
 */
const EXPORT = `
unset GIT_INDEX_FILE GIT_WORK_TREE GIT_OBJECT_DIRECTORY; export GIT_DIR="$1"; cd "$1" || exit; exec 2>/dev/null
on=$(git symbolic-ref -q HEAD)
! git rev-parse -q --verify "$3" >/dev/null || git merge-base --is-ancestor "$3" HEAD || on=
git log -g -100 --no-show-signature --format='%H %gs' refs/stash -- >${STASH_FILE}
ref=\${on:-\${3:-HEAD}}
{ echo "$on"; git rev-parse HEAD "$ref"; git log -g -100 --no-show-signature --format='%H %gs' "$ref" --; } >muster-moves
mv "$2/info/alternates" "$2/info/aside"
git cat-file --batch-all-objects --batch-check='%(objectname)' >muster-objects
mv "$2/info/aside" "$2/info/alternates"
[ ! -s muster-objects ] || git pack-objects -q --stdout <muster-objects >muster-pack`

type Git = (args: ReadonlyArray<string>, options?: { input?: string | number; env?: NodeJS.ProcessEnv }) => string

/** Runs in the real git folder, with no hook, and reads no file of the checkout. An exit code of 1 with no word is a no. */
const gitIn =
  (program: string, own: string, given: NodeJS.ProcessEnv): Git =>
  (args, { input, env } = {}) => {
    const settings = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "--git-dir", own]
    const { status, stdout, stderr, error } = spawnSync(program, [...settings, ...args], {
      cwd: own,
      env: { ...given, GIT_INDEX_FILE: undefined, GIT_WORK_TREE: undefined, ...env },
      ...(typeof input === "number" ? { stdio: [input, "pipe", "pipe"] } : { input }),
      encoding: "utf8",
      maxBuffer: Infinity,
    })
    if (error || (status !== 0 && (status !== 1 || stderr !== ""))) throw error ?? new Error(stderr.trim())
    return stdout.replace(/\n$/, "")
  }

/** Makes the program's own commits again with the user's signature. Gives the new id of each. */
const sign = (git: Git, tips: ReadonlyArray<string>, made: ReadonlySet<string>): ReadonlyMap<string, string> => {
  const signed = new Map<string, string>()
  if (made.size === 0 || git(["config", "--type=bool", "commit.gpgsign"]) !== "true") return signed
  for (const id of git(["rev-list", "--reverse", "--topo-order", ...tips, "--not", "--all"]).split("\n")) {
    if (!made.has(id)) continue
    const shape = ["--no-show-signature", "--date=raw", "--format=%T%n%P%n%an%n%ae%n%ad%n%B"]
    const [tree = "", parents = "", name, email, date, ...message] = git(["log", "-1", ...shape, id, "--"]).split("\n")
    const from = (parents.match(/\w+/g) ?? []).flatMap((parent) => ["-p", signed.get(parent) ?? parent])
    const env = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` }
    signed.set(id, git(["commit-tree", "-S", ...from, tree], { input: message.join("\n"), env }))
  }
  return signed
}

const stateIn = (folder: string): ReadonlyArray<string> => fs.readdirSync(folder).filter((it) => matches(STATE, it))

/** With its time. Git reads again the files that are no older than the index, and muster trusts those newer than a merge. */
const copyState = (from: string, to: string): void =>
  withPlainFile(from, (file, { mtimeMs }) => {
    const time = new Date(from.endsWith("/MERGE_HEAD") ? Math.ceil(mtimeMs) + 1 : Math.floor(mtimeMs))
    replaceWith(to, fs.readFileSync(file), 0o644, time)
  })

const stampOf = (path: string): string => {
  const info = fs.lstatSync(path, { throwIfNoEntry: false })
  return info ? `${info.ino} ${info.ctimeMs}` : ""
}

/** Entries whose commits git has pruned since are left out. */
const giveStash = (git: Git, kept: string, copy: string): void => {
  const rows = (plainText(kept) ?? "").match(/^[\da-f]{40,64} .*/gm)?.map((row) => row.split(/ (.*)/)) ?? []
  if (rows.length === 0) return
  const known = git(["rev-list", "--ignore-missing", "--no-walk", ...rows.map(([id = ""]) => id), "--"])
  const entries = rows.filter(([id = ""]) => known.includes(id)).toReversed()
  if (entries.length === 0) return
  const log = entries.map(
    ([id = "", why], at) => `${entries[at - 1]?.[0] ?? "0".repeat(id.length)} ${id} muster <> 1 +0000\t${why}\n`,
  )
  fs.mkdirSync(`${copy}/logs/refs`, { recursive: true })
  fs.writeFileSync(`${copy}/logs/refs/stash`, log.join(""))
  fs.writeFileSync(`${copy}/refs/stash`, `${entries.at(-1)?.[0]}\n`)
}

export interface RepositoryCopy {
  readonly mounts: ReadonlyArray<Mount>
  /** To run inside once the program has ended, and outside after that. */
  readonly last: ReadonlyArray<string> | undefined
  readonly takeIn: () => void
}

export const copyRepository = (
  { top, own, common, keeps }: CopiedRepository,
  folder: string,
  { program, env }: { readonly program: string; readonly env: NodeJS.ProcessEnv },
): RepositoryCopy => {
  const git = gitIn(program, own, env)
  const [shared, mine] = [`${folder}/git`, own === common ? `${folder}/git` : `${folder}/own`]
  const refs = git(["for-each-ref", "--format=%(objectname) %(refname)"]).split("\n")
  const on = git(["symbolic-ref", "-q", "HEAD"])
  const branch = on || (plainText(`${own}/${BRANCH_FILE}`) ?? "")
  const tip = refs.find((row) => row.endsWith(` ${branch}`))?.split(" ")[0] ?? ""
  const head = on ? tip : git(["rev-parse", "HEAD"])

  for (const part of ["refs/heads", "objects/info", "objects/pack"])
    fs.mkdirSync(`${shared}/${part}`, { recursive: true })
  fs.mkdirSync(mine, { recursive: true })
  fs.writeFileSync(`${shared}/objects/info/alternates`, `${common}/borrowed/objects\n`)
  const visible = refs.filter((row) => row !== "" && !row.endsWith(" refs/stash"))
  fs.writeFileSync(`${shared}/packed-refs`, visible.map((row) => `${row}\n`).join(""))
  const settings = fs
    .readFileSync(`${common}/config`, "utf8")
    .replace(/^\s*(refstorage|extraheader)\s*=.*$/gim, "")
    .replace(/(https?:\/\/)[^\s/]*@/g, "$1")
  fs.writeFileSync(`${shared}/config`, `${settings}${SETTINGS}`)
  fs.copyFileSync(`${common}/HEAD`, `${shared}/HEAD`)
  fs.writeFileSync(`${mine}/HEAD`, on ? `ref: ${on}\n` : `${head}\n`)
  if (own !== common) for (const name of ["commondir", "gitdir"]) fs.copyFileSync(`${own}/${name}`, `${mine}/${name}`)
  for (const name of stateIn(own)) copyState(`${own}/${name}`, `${mine}/${name}`)
  giveStash(git, `${own}/${STASH_FILE}`, shared)
  const given = new Map(stateIn(mine).map((name) => [name, stampOf(`${mine}/${name}`)]))

  const takeIn = (): void => {
    const [isOn, ...rows] = (plainText(`${mine}/muster-moves`) ?? "").split("\n")
    const [newHead = "", newTip = "", ...log] = rows.filter((row) => /^[\da-f]{40}/.test(row))
    withPlainFile(`${mine}/muster-pack`, (input) => git(["unpack-objects", "-q"], { input }))
    takeLargeFiles(`${shared}/lfs/objects`, `${common}/lfs/objects`)
    const stash = plainText(`${mine}/${STASH_FILE}`)
    if (stash !== undefined && stash !== (plainText(`${own}/${STASH_FILE}`) ?? ""))
      replaceWith(`${own}/${STASH_FILE}`, stash, 0o644)
    const [isDetached, tips] = [!isOn || !branch, [newHead, newTip]]
    if (!tips.every((id) => /^[\da-f]+$/.test(id))) return
    if (newHead !== head || (branch && newTip !== tip) || isDetached === Boolean(on)) {
      const moves = [...log.toReversed(), ...(log[0]?.startsWith(newTip) ? [] : [`${newTip} reset: in the sandbox`])]
        .map((row) => row.split(/ (.*)/))
        .filter(([id = ""]) => /^[\da-f]+$/.test(id))
      const ids = [newHead, ...moves.map(([id = ""]) => id)]
      // Fails if they lack an object.
      git(["rev-list", "--objects", "--quiet", "--missing=allow-promisor", ...ids, "--not", "--all"])
      const signed = sign(git, ids, new Set(plainText(`${mine}/muster-objects`)?.split("\n")))
      let at = tip
      for (const [id = "", why] of branch ? moves : []) {
        git(["update-ref", "-m", why || "in the sandbox", branch, signed.get(id) ?? id, at])
        at = signed.get(id) ?? id
      }
      if (isDetached && on) replaceWith(`${own}/${BRANCH_FILE}`, on, 0o644)
      if (isDetached) git(["update-ref", "--no-deref", "HEAD", signed.get(newHead) ?? newHead])
      else if (!on) git(["symbolic-ref", "HEAD", branch])
    } else if (git(["rev-parse", "HEAD"]) !== head) return
    for (const name of new Set([...given.keys(), ...stateIn(mine)])) {
      const stamp = stampOf(`${mine}/${name}`)
      if (stamp === "" && name !== "index") fs.rmSync(`${own}/${name}`, { force: true })
      else if (stamp !== given.get(name)) copyState(`${mine}/${name}`, `${own}/${name}`)
    }
  }

  return {
    mounts: [
      writable(shared, common),
      // Git LFS looks for its objects beside the borrowed ones.
      ...["objects", "lfs"].map((name) => readOnly(`${common}/${name}`, `${common}/borrowed/${name}`)),
      // The `.git` file says whose settings a git outside obeys.
      ...(own === common ? [] : [writable(mine, own)]),
      ...(`${top}/.git` === common ? [] : [readOnly(`${top}/.git`)]),
      ...[...new Set([common, own])].flatMap((one) => SHOWN.map((name) => readOnly(`${one}/${name}`))),
    ],
    last: keeps ? ["/bin/sh", "-c", EXPORT, "sh", own, `${common}/objects`, branch] : undefined,
    takeIn: keeps ? takeIn : () => {},
  }
}
