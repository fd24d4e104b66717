import { defineConfig } from "tsdown"

const shared = {
  platform: "node",
  target: "node20",
  fixedExtension: false,
  logLevel: "warn",
  checks: { pluginTimings: false },
} as const

/** rolldown 1.0.0-rc.17 loses a built-in's default export in a CommonJS chunk that also imports names from it. */
const requireBuiltins = {
  name: "require-builtins",
  transform: {
    filter: { code: /^import \w+ from "node:/m },
    handler: (code: string): string => code.replace(/^import (\w+) from ("node:[\w/]+")/gm, "const $1 = require($2)"),
  },
}

export default defineConfig([
  {
    ...shared,
    name: "cli",
    // One minified bundle with Effect inside: loading Effect's modules one by one takes nine times as long.
    entry: {
      muster: "packages/cli/src/muster.ts",
      runner: "packages/node/src/runner.ts",
      meter: "packages/node/src/meter.ts",
    },
    outDir: "dist/cli",
    // CommonJS, since Node 20 can't load an ES module from a code cache.
    format: "cjs",
    outExtensions: () => ({ js: ".js" }),
    onSuccess: "tsx scripts/codeCache.ts",
    plugins: [requireBuiltins],
    minify: true,
    dts: false,
    deps: { alwaysBundle: [/^effect/, /^@effect\//], onlyBundle: false },
  },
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
