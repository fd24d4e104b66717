import type { Refusal } from "@muster/contracts"
import { Effect } from "effect"
import { isWithin } from "../system/paths.ts"
import { REFUSED_HOST } from "../system/sandboxWords.ts"
import { secretPlaces } from "./secrets.ts"

/** What the sandbox has refused, as far as a program's words show it, and how the user can allow that. */

const HOST = new RegExp(`${REFUSED_HOST} ([\\w.:[\\]-]{1,260})`, "g")
/** As shells and coreutils, Node, and Python say it. On macOS, whose homes lie in /Users, it isn't "permitted". */
const WRITES = [
  /(?:^|[\s'"‘])(\/[^\s'"’:]{1,500})['"’]?: read-only file system/gim,
  /read-only file system(?:, \w+|:) '(\/[^'\n]{1,500})'/gi,
  // Each entry of the home is a mount of its own.
  /cannot remove ['‘](\/[^\s'"’:]{1,500})['’]: device or resource busy/gi,
  /(?:^|[\s'"‘])(\/Users\/[^\s'"’:]{1,500})['"’]?: operation not permitted/gim,
  /operation not permitted(?:, \w+|:) '(\/Users\/[^'\n]{1,500})'/gi,
]

export type Refused = Pick<Refusal, "kind" | "what">

export const refusedIn = (text: string): ReadonlyArray<Refused> => {
  const found = (pattern: RegExp): ReadonlyArray<string> => [...text.matchAll(pattern)].map(([, what = ""]) => what)
  return [
    ...[...new Set(found(HOST))].map((what) => ({ kind: "host", what }) as const),
    ...[...new Set(WRITES.flatMap(found))].map((what) => ({ kind: "write", what }) as const),
  ]
}

const folderOf = (path: string): string => path.replace(/\/[^/]*$/, "")

/** The setting that allows it, and the entry to add. */
export const allowanceOf = ({ kind, what }: Refused): readonly [setting: string, entry: string] =>
  kind === "host" ? ["sandbox.hosts", what] : ["sandbox.write", folderOf(what)]

/** No command is offered that would open a git folder, the repository, or a folder with keys in it. */
export const withAdvice = Effect.fnUntraced(function* (root: string, all: ReadonlyArray<Refused>) {
  const guarded = [root, ...(yield* secretPlaces)]
  const isGuarded = (path: string): boolean =>
    path.includes("/..") || guarded.some((place) => isWithin(place, folderOf(path)) || isWithin(path, place))
  return all.map((one): Refusal => {
    const advice = [
      { action: "config set", args: allowanceOf(one), options: { add: true, repo: root }, to: "allow it" },
    ]
    return one.kind === "write" && isGuarded(one.what) ? one : { ...one, advice }
  })
})
