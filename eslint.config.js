import js from "@eslint/js"
import { defineConfig } from "eslint/config"
import ts from "typescript-eslint"
import muster from "./scripts/lintRules.mjs"

/** Imports point one way: cli → node → core → contracts. */
const layer = (name, banned) => ({
  files: [`packages/${name}/src/**`],
  ignores: ["**/*.test.ts"],
  rules: {
    "no-restricted-imports": [
      "error",
      { patterns: [{ group: [...banned, "**/packages/**", "../**/src/**"], message: `Not allowed in ${name}.` }] },
    ],
  },
})
const nodeOnly = ["node:*", "@effect/platform-node", "@muster/node", "@muster/cli"]

export default defineConfig(
  { ignores: ["**/dist", "doc-samples", "**/fixtures", "e2e/forges/gitea"] },
  js.configs.recommended,
  ts.configs.strict,
  {
    rules: {
      "no-undef": "off",
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "@typescript-eslint/no-invalid-void-type": "off",
    },
  },
  {
    files: ["packages/*/src/**", "packages/cli/web/**"],
    ignores: ["**/*.test.ts", "**/*.test.tsx"],
    rules: {
      "muster/circles": "error",
      "@typescript-eslint/consistent-type-assertions": ["error", { assertionStyle: "never" }],
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  {
    files: ["**/*.test.ts", "**/*.test.tsx", "e2e/dashboard/stage.ts", "e2e/dashboard/views/*.ts"],
    rules: { "@typescript-eslint/no-non-null-assertion": "off" },
  },
  layer("contracts", [...nodeOnly, "@muster/core"]),
  layer("core", nodeOnly),
  layer("node", ["@muster/cli"]),
  { plugins: { muster } },
  {
    files: ["packages/*/src/**", "packages/cli/web/**"],
    ignores: [
      "**/*.test.ts",
      "packages/core/src/agents/*/*",
      "**/team/**",
      // The lists of the agents that ship, and the tests' stand-ins for each.
      "packages/core/src/{agents/builtIn,agents/wires,testing/agents/doubles}.ts",
      "packages/contracts/src/common.ts",
      "packages/node/src/testing/model/**",
      "packages/core/src/testing/contracts/history.ts",
      // Where claude-team's and claude-swarm's own formats name them.
      "packages/core/src/{registry/oldWords,swarm/file/template}.ts",
      "packages/contracts/src/swarm/file.ts",
    ],
    rules: { "muster/agent-names": "error" },
  },
  {
    files: ["packages/core/src/**"],
    ignores: ["**/*.test.ts"],
    rules: { "muster/rows": "error" },
  },
  {
    files: ["packages/cli/{src,web}/**"],
    ignores: ["**/*.test.ts"],
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: String.raw`[source.value=/^@muster.core(?!$|.team$)|core.src/]`,
          message: "Import from @muster/core, which is core's internal.ts, or from @muster/core/team.",
        },
      ],
    },
  },
)
