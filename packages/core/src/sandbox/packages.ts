import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { type Environment, Host } from "../system/Host.ts"

/** What installing packages takes: their registries, and caches that nothing outside runs from. */

const REGISTRIES = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io", "nodejs.org"],
  ...["pypi.org", "files.pythonhosted.org", "crates.io", "index.crates.io", "static.crates.io"],
  ...[
    "proxy.golang.org",
    "sum.golang.org",
    "rubygems.org",
    "index.rubygems.org",
    "repo.packagist.org",
    "api.nuget.org",
  ],
  ...["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "services.gradle.org", "repo.hex.pm"],
]

/** As the port takes it. */
export const hostOf = (address: string): ReadonlyArray<string> => {
  if (!URL.canParse(address)) return []
  const { hostname, port, protocol } = new URL(address)
  return [`${hostname}:${port || (protocol === "https:" ? 443 : 80)}`]
}

const MIRROR_VARIABLE =
  /^(npm_config_registry|YARN_(NPM_)?REGISTRY(_SERVER)?|(PIP|UV)_(EXTRA_|DEFAULT_)?INDEX(_URL)?|GOPROXY)$/i
const MIRROR_FILES = ["~/.npmrc", "~/.config/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf"]

/** The usual ones, and the mirrors that the user has set up. A repository's own files have no say. */
export const registries = Effect.gen(function* () {
  const [{ env, home }, reader] = [yield* Host, yield* FileReader]
  const texts = yield* Effect.forEach(MIRROR_FILES, (file) =>
    Effect.orElseSucceed(reader.readText(file.replace("~", () => home)), () => undefined),
  )
  const lines = [
    ...Object.entries(env).flatMap(([name, value]) => (MIRROR_VARIABLE.test(name) ? value : [])),
    ...texts.flatMap((text) => text?.match(/^[^#;\n]*(registry|index-url)\s*=.*/gm) ?? []),
  ]
  return [...REGISTRIES, ...lines.flatMap((line) => line.match(/https?:\/\/[^\s,|"']+/g) ?? []).flatMap(hostOf)]
})

const CACHES = {
  XDG_CACHE_HOME: "xdg",
  XDG_STATE_HOME: "state",
  npm_config_cache: "npm",
  COREPACK_HOME: "corepack",
  YARN_CACHE_FOLDER: "yarn",
  YARN_GLOBAL_FOLDER: "berry",
  BUN_INSTALL_CACHE_DIR: "bun",
  DENO_DIR: "deno",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  CARGO_HOME: "cargo",
  GOPATH: "go",
  GOMODCACHE: "go/pkg/mod",
  GOCACHE: "go-build",
  GRADLE_USER_HOME: "gradle",
}

/** The variables that move each tool's cache into `folder`, for work in the checkout `top`. */
export const cacheVariables = Effect.fnUntraced(function* (folder: string, top: string) {
  const [{ env, home }, { stat }] = [yield* Host, yield* FileReader]
  const browsers = env.PLAYWRIGHT_BROWSERS_PATH ?? `${env.XDG_CACHE_HOME ?? `${home}/.cache`}/ms-playwright`
  const variables: Environment = {
    ...Object.fromEntries(Object.entries(CACHES).map(([name, part]) => [name, `${folder}/${part}`])),
    // pnpm would put its store in the worktree. npm warns of the first name, so others are spared it.
    ...((yield* stat(`${top}/pnpm-lock.yaml`)) && {
      npm_config_store_dir: `${folder}/pnpm`,
      pnpm_config_store_dir: `${folder}/pnpm`,
    }),
    ...((yield* stat(browsers)) && { PLAYWRIGHT_BROWSERS_PATH: browsers }),
  }
  return variables
})
