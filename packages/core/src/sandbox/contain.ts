import type { FileSystem, Path } from "@effect/platform"
import { type Advice, InvalidInputError, ProcessError } from "@muster/contracts"
import { Effect } from "effect"
import { ofRepository } from "../settings/repository.ts"
import { Settings } from "../settings/Settings.ts"
import { checksum } from "../system/bytes.ts"
import type { FileReader } from "../system/FileReader.ts"
import { repositoryAbove } from "../system/gitFiles.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { makePrivateFolder } from "../system/privateFiles.ts"
import type { Program } from "../system/ProcessLauncher.ts"
import { type Confinement, Sandbox } from "../system/Sandbox.ts"
import type { GitCheckout, Role } from "./checkout.ts"
import { cacheVariables, registries } from "./packages.ts"
import { secretPlaces, withoutSecrets } from "./secrets.ts"

/** The one rule for all that runs a worker's code: its agent, a repository's commands, and git. */

export type Containing = FileReader | FileSystem.FileSystem | Host | Path.Path | Sandbox | Settings

export interface Site {
  /** The folder that it works on. */
  readonly top: string
  readonly checkout: GitCheckout | undefined
  /** The repository whose settings apply. Default: the one that the checkout names. */
  readonly root?: string
  readonly role: Role
  /** `look` has no network either, and starts faster. */
  readonly access: "write" | "read" | "look"
}

/** What one program needs besides. */
export interface Needs extends Partial<
  Pick<Confinement, "write" | "read" | "hosts" | "folders" | "log" | "traffic" | "lingers">
> {
  /** Places and variables that are secret from all others. */
  readonly places?: ReadonlyArray<string>
  readonly variables?: (name: string) => boolean
}

/** What the user has allowed for the repository at `root`. */
export const allowedFor = Effect.fnUntraced(function* (root: string) {
  const { hosts, write, read, env } = (yield* Settings.current).sandbox
  const own = Effect.fnUntraced(function* (setting: typeof hosts) {
    return (yield* ofRepository(setting, [root])).flat()
  })
  return { hosts: yield* own(hosts), write: yield* own(write), read: yield* own(read), env: yield* own(env) }
})

/** The ways to do without. */
export const WITHOUT_SANDBOX: ReadonlyArray<Advice> = [
  { action: "config set", args: ["sandbox.enabled", "false"], to: "run agents and their code with all of your rights" },
]

/** Fails, with what to install, where nothing can be contained. */
export const requireSandbox = (advice = WITHOUT_SANDBOX): Effect.Effect<void, InvalidInputError, Sandbox> =>
  Effect.gen(function* () {
    const message = yield* (yield* Sandbox).obstacle
    if (message !== undefined) return yield* new InvalidInputError({ message, advice })
  })

export const contain = (
  program: Required<Program>,
  { top, checkout, role, access, root: named }: Site,
  needs: Needs = {},
): Effect.Effect<Required<Program>, ProcessError, Containing> =>
  Effect.gen(function* () {
    const [{ home }, resolve] = [yield* Host, yield* makeResolvePath]
    const root = named ?? (checkout && (yield* repositoryAbove(top))) ?? top
    const allowed = yield* allowedFor(root)
    const whole = (paths: ReadonlyArray<string>): ReadonlyArray<string> => paths.map((path) => resolve(path, home))
    const { places = [], variables, ...more } = needs
    const [isLook, isWriter] = [access === "look", access === "write"]

    const own = (yield* Settings).home
    const cache = `${own}/cache/sandbox/${checksum(new TextEncoder().encode(root)).toString(16)}-${role}`
    if (!isLook) yield* makePrivateFolder(cache)
    const confinement: Confinement = {
      folders: [],
      ...more,
      write: [...(isWriter ? [top, ...whole(allowed.write)] : []), ...(isLook ? [] : [cache]), ...(more.write ?? [])],
      read: [
        ...(isWriter ? [] : [top]),
        ...(checkout ? [root, checkout.common] : []),
        ...whole(allowed.read),
        ...(more.read ?? []),
      ],
      hidden: (yield* secretPlaces).filter((path) => !places.includes(path)),
      hosts: isLook ? [] : [...(yield* registries), ...allowed.hosts, ...(more.hosts ?? [])],
      repository: checkout && !isLook ? { ...checkout, keeps: isWriter } : undefined,
      workspace: `${own}/sandboxes`,
    }
    const env = {
      ...withoutSecrets(program.env, (name) => allowed.env.includes(name) || variables?.(name) === true),
      ...(!isLook && (yield* cacheVariables(cache, top))),
    }
    return yield* (yield* Sandbox).contain({ ...program, env }, confinement)
  }).pipe(Effect.mapError(({ message }) => new ProcessError({ message })))
