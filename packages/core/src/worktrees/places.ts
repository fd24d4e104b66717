import { Path } from "@effect/platform"
import { Effect } from "effect"
import { Settings } from "../settings/Settings.ts"
import { checksum } from "../system/bytes.ts"
import { FileReader } from "../system/FileReader.ts"
import { makeResolvePath } from "../system/Host.ts"
import { realLocation } from "../system/paths.ts"
import { makePrivateFolder, replaceFile } from "../system/privateFiles.ts"
import { OWNER_FILE, slugOf, WORKTREES_FOLDER } from "./naming.ts"

/**
 * Worktrees outside the checkout: the person's test runner doesn't find them, and their tools don't find the checkout's
 * node_modules and settings above them. They aren't in muster's home either, which nothing contained may read.
 */

const DEFAULT_FOLDER = "~/.muster-worktrees"

/** The real path of the folder that holds those of the repository at `root`. It may not exist yet. */
export const outsideFolder = Effect.fnUntraced(function* (root: string) {
  const base = (yield* makeResolvePath)((yield* Settings.current).worktrees.folder ?? DEFAULT_FOLDER)
  const name = slugOf((yield* Path.Path).basename(root))
  const key = checksum(new TextEncoder().encode(root)).toString(16).padStart(8, "0")
  return `${yield* realLocation(base)}/${name}-${key}${WORKTREES_FOLDER}`
})

/** Its note of the repository outlives the worktrees, so that their sessions and spending stay with their project. */
export const makeOutsideFolder = Effect.fnUntraced(function* (folder: string, root: string) {
  if ((yield* (yield* FileReader).readText(`${folder}/${OWNER_FILE}`)) === root) return
  yield* makePrivateFolder(folder)
  yield* replaceFile(`${folder}/${OWNER_FILE}`, root)
})

/** Where a new worktree goes. `inside` is the repository's own folder for them. */
export const folderFor = Effect.fnUntraced(function* (root: string, inside: string, isOutside = false) {
  const isMoved = (yield* Settings.current).worktrees.folder !== null
  return yield* isOutside || isMoved ? outsideFolder(root) : realLocation(inside)
})
