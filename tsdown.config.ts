import { defineConfig, type UserConfig } from "tsdown"

const shared = {
  platform: "node",
  target: "node20",
  fixedExtension: false,
  logLevel: "warn",
  checks: { pluginTimings: false },
} as const

/**
 * rolldown 1.0.0-rc.17 loses a built-in's default export in a CommonJS chunk that also imports names from it.
 * And it copies a namespace, which would load the one that `useCodeCache` puts off.
 */
const requireBuiltins = {
  name: "require-builtins",
  transform: {
    filter: { code: /^import (\w+ from "node:|\* as \w+ from "node:crypto")/m },
    handler: (code: string): string =>
      code.replace(/^import (?:\* as )?(\w+) from ("node:[\w/]+")/gm, "const $1 = require($2)"),
  },
}

/** Chunks export through getters, which are slow to make and to call. A constant needs none. */
const plainExports = {
  name: "plain-exports",
  renderChunk: (code: string): string => {
    const constants = new Set(Array.from(code.matchAll(/^const ([\w$]+) =/gm), ([, name]) => name))
    return code.replace(
      /^Object\.defineProperty\(exports, (\S+), \{\s*enumerable: true,\s*get: function\s*\(\) \{\s*return ([\w$]+);\s*\}\s*\}\);/gm,
      (getter, key: string, name: string) => (constants.has(name) ? `exports[${key}] = ${name};` : getter),
    )
  },
}

/**
 * Lets the bundler drop the schemas of Effect that nothing uses, each of which is built at every start. It keeps all of a
 * namespace that is destructured, and any class whose base is computed from more than plain names.
 */
const dropUnusedSchemas = {
  name: "drop-unused-schemas",
  transform: {
    filter: { code: /^const \{.*\} = Schema$|^export class BigDecimalFromSelf /m },
    handler: (code: string): string =>
      code
        .replace(/^const \{(.*)\} = Schema$/gm, (_, names: string) =>
          names.replace(/(\w+)(?:: (\w+))?,?/g, (_, name: string, as = name) => `const ${as} = Schema.${name};`),
        )
        .replace(
          /^(export )?class ([\w$]+) extends (\/\*#__PURE__\*\/[^]*?) \{\}$/gm,
          "$1const $2 = /*#__PURE__*/ (() => class $2 extends $3 {})();",
        ),
  },
}

/** V8 keeps a source in half the memory, and reads it without decoding, if it is all ASCII. */
const asciiOnly = {
  name: "ascii-only",
  generateBundle: (_: unknown, files: Record<string, { type: string; code?: string }>): void => {
    for (const file of Object.values(files))
      file.code &&= file.code.replace(
        /[\x80-\uffff]/g,
        (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
      )
  },
}

const plugins = [requireBuiltins, dropUnusedSchemas, plainExports, asciiOnly]

/** Minified, with Effect inside: loading Effect's modules one by one takes nine times as long. */
const cli: UserConfig = {
  ...shared,
  name: "cli",
  outDir: "dist/cli",
  // CommonJS, since Node 20 can't load an ES module from a code cache.
  format: "cjs",
  outExtensions: () => ({ js: ".js" }),
  minify: true,
  dts: false,
  deps: { alwaysBundle: [/^effect/, /^@effect\//], onlyBundle: false },
  // A schema that nothing uses needn't be built.
  treeshake: { manualPureFunctions: ["Schema"] },
}

/**
 * The files of `commands/` whose time is mostly start-up. Each group is bundled by itself, since a chunk holds all
 * that any command of its bundle uses of its modules.
 */
const APART = [
  ["scan", "sessions", "usage"],
  ["ls", "taskLs"],
]

const loadApart = {
  name: "load-apart",
  resolveDynamicImport: (id: string): string | undefined => {
    const name = APART.flat().find((name) => id === `../commands/${name}.ts`)
    return name && `\0${name}`
  },
  resolveId: (id: string): { id: string; external: true } | undefined =>
    id.endsWith("-apart.js") ? { id, external: true } : undefined,
  load: (id: string): string | undefined =>
    APART.flat().some((name) => id === `\0${name}`)
      ? `module.exports = require("./${id.slice(1)}-apart.js")`
      : undefined,
}

export default defineConfig([
  {
    ...cli,
    entry: {
      muster: "packages/cli/src/muster.ts",
      runner: "packages/node/src/runner.ts",
      sandbox: "packages/node/src/sandbox.ts",
      meter: "packages/node/src/meter.ts",
    },
    plugins: [...plugins, loadApart],
  },
  ...APART.map((names) => ({
    ...cli,
    entry: Object.fromEntries(names.map((name) => [`${name}-apart`, `packages/cli/src/commands/${name}.ts`])),
    plugins,
  })),
  {
    ...shared,
    name: "lib",
    entry: {
      compat: "packages/core/src/team/index.ts",
      contracts: "packages/contracts/src/index.ts",
      core: "packages/core/src/index.ts",
      node: "packages/node/src/index.ts",
      testing: "packages/node/src/testing/index.ts",
    },
    outDir: "dist/lib",
    tsconfig: "tsconfig.lib.json",
    // The native compiler writes them in a tenth of the time, and every git install builds them.
    dts: { tsgo: true },
    deps: { onlyBundle: false },
  },
])
