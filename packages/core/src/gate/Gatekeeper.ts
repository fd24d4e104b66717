import type { FileError, Held, SettingsError } from "@muster/contracts"
import { Context, Effect, Layer } from "effect"
import type { Agents } from "../agents/Agents.ts"
import type { Path } from "@effect/platform"
import type { Settings } from "../settings/Settings.ts"
import type { FileReader } from "../system/FileReader.ts"
import type { Host } from "../system/Host.ts"

export interface ChangedFile {
  readonly path: string
  readonly status: "added" | "modified" | "deleted" | "renamed"
  /** The old path of a renamed one. */
  readonly from?: string
  /** Bytes, after the change. */
  readonly size: number
  readonly isLink: boolean
}

/** Lines that one of the work's commits, or what is about to be committed, adds to a file. */
export interface Addition {
  /** A commit's message has the path "(commit message)". */
  readonly path: string
  readonly text: string
}

export interface Change<E = never> {
  /** The repository's real path, for the settings by repository. */
  readonly repo: string
  /** The net change, from the target to the merged result. */
  readonly files: ReadonlyArray<ChangedFile>
  /** Any path, changed or not. Each call starts a git process, so ask sparingly. */
  readonly read: (side: "before" | "after", path: string) => Effect.Effect<string | undefined, E>
  /** The check's shell command. */
  readonly check: string | undefined
}

/** Files to put back before the check runs again: as the target has one, which may be not at all, or with this text. */
export type PutBack = ReadonlyMap<string, "before" | { readonly text: string }>

export interface Examination {
  /** For junk, protected files and hosts' rules. */
  readonly held: ReadonlyArray<Held>
  /** What decides what the check runs. Empty when no second run is needed. */
  readonly check: PutBack
  /** The target's tests. Empty when no second run is needed. */
  readonly tests: PutBack
}

export interface Work<E = never> {
  readonly additions: ReadonlyArray<Addition>
  /** The ignored files that muster copied in, such as `.env`. */
  readonly copied: ReadonlyArray<{ readonly path: string; readonly text: string }>
  /** Whether the target already has this text in a tracked file, so that it is no secret. */
  readonly isPublic: (text: string) => Effect.Effect<boolean, E>
}

/** A host's own reason to hold work. */
export interface GateRule {
  readonly reason: string
  /** One sentence that tells the agent and the person what is wrong. */
  readonly detail?: string
  /** The paths that it holds. With none, the work passes. */
  readonly examine: <E>(change: Change<E>) => ReadonlyArray<string> | Effect.Effect<ReadonlyArray<string>, E>
}

/** The gate's rules. It runs no program: the caller reads the repository, and runs the check. */
export class Gatekeeper extends Context.Tag("muster/Gatekeeper")<
  Gatekeeper,
  {
    readonly secretsIn: <E>(work: Work<E>) => Effect.Effect<Held | undefined, E>
    readonly examine: <E>(change: Change<E>) => Effect.Effect<Examination, E | SettingsError | FileError>
  }
>() {}

const JUNK = /(^|\/)(node_modules\/|nohup\.out$)|\.(orig|rej|heapsnapshot)$/
const PROTECTED = /^(\.github\/workflows|\.husky)\//
const TEST = /(^|\/)tests?\/|\.test\./

/** The built-in rules, and these. */
export const layerGatekeeper = (
  rules: ReadonlyArray<GateRule> = [],
): Layer.Layer<Gatekeeper, never, Agents | Settings | FileReader | Host | Path.Path> =>
  Layer.succeed(Gatekeeper, {
    secretsIn: ({ additions, copied }) => {
      const values = copied.flatMap(({ text }) => text.match(/(?<==).{12,}/g) ?? [])
      const found = additions.filter(({ text }) => values.some((value) => text.includes(value)))
      return Effect.succeed(found.length > 0 ? { reason: "secret", paths: found.map(({ path }) => path) } : undefined)
    },
    examine: Effect.fn("Gatekeeper.examine")(function* <E>(change: Change<E>) {
      const paths = change.files.map(({ path }) => path)
      const held: Array<Held> = [
        { reason: "junk", paths: paths.filter((path) => JUNK.test(path)) },
        { reason: "protected", paths: paths.filter((path) => PROTECTED.test(path)) },
      ]
      for (const { examine, ...rule } of rules) {
        const found = examine(change)
        held.push({ ...rule, paths: Effect.isEffect(found) ? yield* found : found })
      }
      const changed = change.files.filter(({ status }) => status !== "added").map(({ path, from }) => from ?? path)
      const putBack = (some: ReadonlyArray<string>): PutBack => new Map(some.map((path) => [path, "before"]))
      return {
        held: held.filter(({ paths }) => paths.length > 0),
        check: putBack(changed.filter((path) => path === "package.json")),
        tests: putBack(changed.filter((path) => TEST.test(path))),
      }
    }),
  })
