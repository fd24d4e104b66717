import type { Held } from "@muster/contracts"
import type { ChangedFile } from "./Gatekeeper.ts"
import { FIXTURES, foldersAbove, matcher } from "./paths.ts"

/** Files that run outside the sandbox, or with the user's secrets, once they are on the target. */

const CI = [
  ...[".github", ".gitea", ".forgejo"].flatMap((forge) => [`/${forge}/workflows`, `/${forge}/actions`]),
  "*.gitlab-ci.{yml,yaml}",
  "/.gitlab/ci",
  "/.{circleci,buildkite,woodpecker,semaphore,teamcity,tekton,builds,ci,azure-pipelines}",
  "/.{travis,drone,woodpecker,cirrus,appveyor,build}.{yml,yaml}",
  "/{appveyor,bitbucket-pipelines,buildspec,cloudbuild,azure-pipelines*}.{yml,yaml}",
  "Jenkinsfile",
]

const HOOKS = [
  ".{husky,githooks,git-hooks,lefthook,lefthook-local,git_hooks}",
  "/{.hooks,githooks,git-hooks}",
  "{,.}lefthook{,-local}.{yml,yaml,toml,json,jsonc}",
  "/.config/lefthook*",
  ".pre-commit-config.{yml,yaml}",
  "{.huskyrc,.simple-git-hooks,.overcommit}{,.*}",
  "{husky.config,simple-git-hooks}.{js,cjs,mjs,json}",
]

/** As the disks of macOS compare names. */
const folded = (path: string): string =>
  path
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .toLowerCase()

const atTop = (pattern: string): string => `/${pattern.replace(/^(\*\*)?\//, "")}`

/** The folders above what is protected, such as `.github`. A link in the place of one decides what is in it. */
const waysInto = (patterns: ReadonlyArray<string>, isProtected: (path: string) => boolean): ReadonlySet<string> => {
  const examples = patterns.map((pattern) =>
    pattern
      .replace(/^\.?\//, "")
      .replace(/\/$/, "/*")
      .replaceAll("*", "x"),
  )
  return new Set(examples.filter(isProtected).flatMap(foldersAbove))
}

export const protectedIn = (
  files: ReadonlyArray<ChangedFile>,
  ofAgents: ReadonlyArray<string>,
  ofUser: ReadonlyArray<string>,
): Held => {
  const defaults = [...CI, ...HOOKS, ...ofAgents, "/.worktreeinclude"]
  // Fixtures are exempt, but not those inside a protected folder: an agent loads a skill of that name like any other.
  const patterns = [...defaults, ...FIXTURES.map((folder) => `!${folder}`), ...defaults.map(atTop), ...ofUser].map(
    folded,
  )
  const isProtected = matcher(patterns)
  const waysIn = waysInto(patterns, isProtected)
  const touches = (path: string, isLink: boolean): boolean =>
    isProtected(path) || waysIn.has(path) || (isLink && isProtected(`${path}/file`))
  return {
    reason: "protected",
    paths: files.flatMap(({ path, from, isLink }) =>
      [...(from === undefined ? [] : [from]), path].filter((one) => touches(folded(one), isLink)),
    ),
    detail: "Only a person may change these files.",
  }
}
