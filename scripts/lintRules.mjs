// The linter's rules for the layout of core. docs/architecture.md says what each folder is for.
import { dirname, relative, resolve } from "node:path"

const CORE = resolve(import.meta.dirname, "../packages/core/src")

/** A folder imports only from those after it: later in its own row, or in a row below. So there is no cycle. */
const ROWS = [
  ["testing"],
  ["doctor", "team"],
  ["dashboard", "tasks", "swarm"],
  ["machines", "merging", "gate", "forge"],
  ["workers"],
  ["history", "worktrees", "registry"],
  ["log", "agents"],
  ["settings", "processes", "system"],
]
const ORDER = ["internal.ts", "index.ts", ...ROWS.flat(), "."]

/** The loose files come last. An agent's stand-in for tests lies in the agent's folder, but is part of `testing`. */
const folderOf = (file) => {
  const path = relative(CORE, file)
  if (/^agents\/[^/]+\/(double|scriptedCalls)\.ts$/.test(path)) return "testing"
  return ORDER.includes(path) || path.includes("/") ? path.split("/")[0] : "."
}

const rows = {
  create: (context) => {
    const from = folderOf(context.filename)
    const check = ({ source }) => {
      if (!/^(\.|@muster\/core)/.test(source?.value ?? "")) return
      const to = source.value.startsWith(".")
        ? folderOf(resolve(dirname(context.filename), source.value))
        : "internal.ts"
      if (ORDER.indexOf(to) >= ORDER.indexOf(from)) return
      context.report({ node: source, message: `${from} may not import from ${to}. See ROWS in scripts/lintRules.mjs.` })
    }
    return {
      Program: (node) => {
        if (!ORDER.includes(from))
          context.report({ node, message: `Give ${from} a place in ROWS in scripts/lintRules.mjs.` })
      },
      "ImportDeclaration, ImportExpression, TSImportType, ExportNamedDeclaration, ExportAllDeclaration": check,
    }
  },
}

/** claude-team and claude-swarm are tools that muster stands in for, not agents. Both call any session `claude_session_id`. */
const AGENT = /claude(?![-_ ]?(team|swarm|session[-_]?id))|codex/i

/** What is particular to an agent belongs in its `Agent` value. Comments may name one. */
const agentNames = {
  create: (context) => ({
    "Identifier, Literal, TemplateElement, JSXText": (node) => {
      const [name] = AGENT.exec(node.name ?? context.sourceCode.getText(node)) ?? []
      if (name)
        context.report({ node, message: `Only its own folder and team/ may name ${name}. Ask the Agents service.` })
    },
  }),
}

export default { rules: { rows, "agent-names": agentNames } }
