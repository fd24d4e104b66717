// The linter's rules for the layout of the source. docs/architecture.md says what each folder is for.
import { readFileSync, statSync } from "node:fs"
import { dirname, relative, resolve } from "node:path"

const CORE = resolve(import.meta.dirname, "../packages/core/src")

/** A folder imports only from those after it: later in its own row, or in a row below. So there is no cycle. */
const ROWS = [
  ["testing"],
  ["doctor", "team"],
  ["dashboard", "tasks", "swarm", "init"],
  ["machines", "merging", "gate", "forge"],
  ["workers"],
  ["history", "worktrees", "registry"],
  ["sandbox", "log", "agents"],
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

const known = new Map()

/** What a file imports by a relative path, also for types alone, but not what it loads later with `import()`. */
const importsOf = (file) => {
  const version = statSync(file, { throwIfNoEntry: false })?.mtimeMs
  if (version === undefined) return []
  if (known.get(file)?.version !== version) {
    const imports = readFileSync(file, "utf8").matchAll(/ from "(\.[^"]+\.tsx?)"$/gm)
    const files = [...imports].map(([, path]) => resolve(dirname(file), path))
    known.set(file, { version, files })
  }
  return known.get(file).files
}

const circles = {
  create: (context) => ({
    Program: (node) => {
      // A map's loop also visits what is added meanwhile, so this finds the shortest way back.
      const ways = new Map(importsOf(context.filename).map((file) => [file, [file]]))
      for (const [file, way] of ways)
        for (const next of importsOf(file)) if (!ways.has(next)) ways.set(next, [...way, next])
      const back = ways.get(context.filename)?.map((file) => relative(dirname(context.filename), file))
      if (back) context.report({ node, message: `Its imports lead back to it: ${back.join(" → ")}` })
    },
  }),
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

export default { rules: { rows, circles, "agent-names": agentNames } }
