import type { Advice, Refusal } from "@muster/contracts"
import { Array, Effect } from "effect"
import { isWithin } from "../system/paths.ts"
import { REFUSED_HOST } from "../system/sandboxWords.ts"
import { allowedFor } from "./contain.ts"
import { secretPlaces } from "./secrets.ts"

/** What the sandbox has refused, as far as a program's words show it, and how the user can allow that. */

const HOST = new RegExp(`${REFUSED_HOST} ([\\w.:[\\]-]{1,260})`, "g")
/** As shells and coreutils, Node, and Python say it. */
const WRITES = [
  /(?:^|[\s'"‘])(\/[^\s'"’:]{1,500})['"’]?: read-only file system/gim,
  /read-only file system(?:, \w+|:) '(\/[^'\n]{1,500})'/gi,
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

/** No command is offered that would open a git folder, the repository, or a folder with keys in it. */
export const withAdvice = Effect.fnUntraced(function* (root: string, all: ReadonlyArray<Refused>) {
  const [allowed, guarded] = [yield* allowedFor(root), [root, ...(yield* secretPlaces)]]
  const toAllow = (setting: "hosts" | "write", value: string): ReadonlyArray<Advice> => [
    {
      action: "config set",
      args: [`sandbox.${setting}`, JSON.stringify(Array.dedupe([...allowed[setting], value]))],
      options: { repo: root },
      to: "allow it",
    },
  ]
  return all.map(({ kind, what }): Refusal => {
    if (kind === "host") return { kind, what, advice: toAllow("hosts", what) }
    const folder = folderOf(what)
    const isGuarded = what.includes("/..") || guarded.some((path) => isWithin(path, folder) || isWithin(what, path))
    return { kind, what, ...(!isGuarded && { advice: toAllow("write", folder) }) }
  })
})
