import type { Path } from "@effect/platform"
import type { FileError, Held, SettingsError } from "@muster/contracts"
import { Context, Effect, Layer } from "effect"
import { type Agents, allAgents } from "../agents/Agents.ts"
import { ofRepository } from "../settings/repository.ts"
import { Settings } from "../settings/Settings.ts"
import type { FileReader } from "../system/FileReader.ts"
import type { Host } from "../system/Host.ts"
import { dependencies } from "../tracing.ts"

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

/** What a merge would change in its target. */
export interface Change<E = never> {
  /** The repository's real path, for the settings by repository. */
  readonly repo: string
  /** The net change, from the target to the merged result. */
  readonly files: ReadonlyArray<ChangedFile>
  /** Any path, changed or not. A folder that is there gives some text. Each call starts a process, so ask sparingly. */
  readonly read: (side: "before" | "after", path: string) => Effect.Effect<string | undefined, E>
  /** The check's shell command. */
  readonly check: string | undefined
}

/**
 * Files to put back before the check runs again: as the target has one, which may be not at all, or with this text. The
 * work's new tests come last, where they are left out because they may need what is put back.
 */
export type PutBack = ReadonlyMap<string, "before" | { readonly text: string }>

export interface Examination {
  /** For junk, protected files and hosts' rules. */
  readonly held: ReadonlyArray<Held>
  /** What decides what the check runs. Empty when no second run is needed. */
  readonly check: PutBack
  /** The target's tests. Empty when the work has changed none. They are put back together with `check`. */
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

export type GatekeeperNeeds = Agents | Settings | FileReader | Host | Path.Path

/** The code of the rules, which brings the scanner and the parsers along. */
interface Modules {
  readonly secrets: Effect.Effect<typeof import("./secrets/find.ts")>
  readonly examine: Effect.Effect<typeof import("./examine.ts")>
}

export const layerGatekeeperFrom = (
  modules: Modules,
  rules: ReadonlyArray<GateRule>,
): Layer.Layer<Gatekeeper, never, GatekeeperNeeds> =>
  Layer.effect(
    Gatekeeper,
    Effect.map(dependencies<GatekeeperNeeds>(), (services) => {
      const termsFor = Effect.fnUntraced(function* (repo: string) {
        const { protect, tests } = (yield* Settings.current).worktrees
        return {
          rules,
          agentSettings: (yield* allAgents).flatMap(({ projectSettings = [] }) => projectSettings),
          protect: (yield* ofRepository(protect, [repo])).flat(),
          tests: (yield* ofRepository(tests, [repo])).flat(),
        }
      }, Effect.provide(services))
      return Gatekeeper.of({
        secretsIn: Effect.fn("Gatekeeper.secretsIn")(function* <E>(work: Work<E>) {
          const { secretsIn } = yield* modules.secrets
          return yield* secretsIn(work)
        }),
        examine: Effect.fn("Gatekeeper.examine")(function* <E>(change: Change<E>) {
          const { examine } = yield* modules.examine
          return yield* examine(change, yield* termsFor(change.repo))
        }),
      })
    }),
  )

/** The built-in rules, and these. Their code is loaded when it is first needed. */
export const layerGatekeeper = (rules: ReadonlyArray<GateRule> = []): Layer.Layer<Gatekeeper, never, GatekeeperNeeds> =>
  layerGatekeeperFrom(
    {
      secrets: Effect.promise(() => import("./secrets/find.ts")),
      examine: Effect.promise(() => import("./examine.ts")),
    },
    rules,
  )
