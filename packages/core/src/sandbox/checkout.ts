import { Path } from "@effect/platform"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { linkedGitDir, sharedGitDir } from "../system/gitFiles.ts"
import { replaceFile } from "../system/privateFiles.ts"

/** Which checkouts hold files that only a sandbox may run. The mark lies in the git folder, out of their reach. */

const MARK = "muster-sandbox"

/** Each role has caches of its own, so that no worker can prepare what its check or its reviewer will run. */
export type Role = "work" | "check" | "review"

export interface GitCheckout {
  readonly top: string
  readonly own: string
  readonly common: string
}

/** From the root down. */
const foldersTo = (dir: string): ReadonlyArray<string> =>
  dir
    .split("/")
    .map((_, at, steps) => steps.slice(0, at + 1).join("/"))
    .slice(1)

const checkoutAt = Effect.fnUntraced(function* (top: string) {
  const { realPath } = yield* FileReader
  const own = yield* realPath((yield* linkedGitDir(top)) ?? `${top}/.git`)
  const common = yield* realPath(yield* sharedGitDir(top))
  const found: GitCheckout | undefined = own && common ? { top, own, common } : undefined
  return found
})

/** The contained worktree that `dir` lies in. It is the outermost, as whatever lies in one may be a forgery. */
export const containedAt = Effect.fnUntraced(function* (dir: string) {
  const reader = yield* FileReader
  for (const top of foldersTo((yield* Path.Path).resolve(dir))) {
    const own = yield* linkedGitDir(top)
    const mark = own && (yield* reader.readText(`${own}/${MARK}`))
    const checkout = mark === undefined ? undefined : yield* checkoutAt(top)
    if (checkout) return { ...checkout, role: mark === "check" ? "check" : "work" } as const
  }
  return undefined
})

/** The checkout that `dir` lies in, contained or not. */
export const checkoutAbove = Effect.fnUntraced(function* (dir: string) {
  const contained = yield* containedAt(dir)
  if (contained) return contained
  for (const top of foldersTo(dir).toReversed()) {
    const checkout = yield* checkoutAt(top)
    if (checkout && (yield* (yield* FileReader).stat(`${checkout.own}/HEAD`))) return checkout
  }
  return undefined
})

/** From here on, all that muster runs on this worktree's files is contained. A main checkout stays its user's. */
export const markContained = Effect.fnUntraced(function* (top: string, role: Exclude<Role, "review">) {
  const checkout = yield* checkoutAt(top)
  if (checkout && checkout.own !== checkout.common) yield* replaceFile(`${checkout.own}/${MARK}`, role)
})
