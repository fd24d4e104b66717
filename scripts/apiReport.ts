// Writes api/: the public surface as text, so that a break shows in review. With --check it fails if that is out of date.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import type { Command } from "commander"
import ts from "typescript"
import { makeProgram } from "../packages/cli/src/program.ts"
import { routes, tools } from "./wireReport.ts"

const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile)
const { options } = ts.parseJsonConfigFileContent(config, ts.sys, ".")
const entries = Object.entries(options.paths ?? {}).map(([name, [file = ""]]) => ({
  name: name.replace(/.*\//, ""),
  file,
}))
const program = ts.createProgram(
  entries.map(({ file }) => file),
  options,
)
const checker = program.getTypeChecker()

const FLAGS = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope
const print = (type: ts.Type, flags: ts.TypeFormatFlags = FLAGS): string =>
  checker.typeToString(type, undefined, flags).replaceAll("readonly ", "").replaceAll(" | undefined;", ";")

const isOurs = (symbol: ts.Symbol): boolean =>
  symbol.declarations?.some((node) => !node.getSourceFile().fileName.includes("node_modules")) ?? true

const memberOf = (type: ts.Type, name: string): ts.Type | undefined => {
  const member = type.getProperty(name)
  return member && checker.getTypeOfSymbol(member)
}

/** An object's members a line each, or any other type on one line. */
const shape = (type: ts.Type): string => {
  const isPlain = (type.flags & ts.TypeFlags.Object) !== 0 && type.getCallSignatures().length === 0
  const members = isPlain ? type.getProperties().filter((member) => isOurs(member) || member.name === "message") : []
  if (members.length === 0) return ` = ${print(type, FLAGS | ts.TypeFormatFlags.InTypeAlias)}`
  const line = (member: ts.Symbol): string => {
    const isOptional = (member.flags & ts.SymbolFlags.Optional) !== 0
    return `\n  ${member.name}${isOptional ? "?" : ""}: ${print(checker.getTypeOfSymbol(member)).replace(isOptional ? / \| undefined$/ : /$^/, "")}`
  }
  return members.map(line).sort().join("")
}

const describe = (name: string, symbol: ts.Symbol): string => {
  if ((symbol.flags & ts.SymbolFlags.Value) === 0)
    return `type ${name}${shape(checker.getDeclaredTypeOfSymbol(symbol))}`
  const value = checker.getTypeOfSymbol(symbol)
  if (symbol.flags & ts.SymbolFlags.ValueModule && symbol.declarations?.every(ts.isSourceFile))
    return `namespace ${name}${shape(value)}`
  const [service, decoded] = [memberOf(value, "Service"), memberOf(value, "Type")]
  if (service) return `service ${name}${shape(service)}`
  if (decoded) return `${symbol.flags & ts.SymbolFlags.Class ? "error" : "schema"} ${name}${shape(decoded)}`
  return symbol.flags & ts.SymbolFlags.Class
    ? `class ${name}${shape(checker.getDeclaredTypeOfSymbol(symbol))}`
    : `const ${name}: ${print(value)}`
}

const uncommented: Array<string> = []

const exportsOf = (file: string): string => {
  const source = program.getSourceFile(file.replace(/^\.\//, "")) ?? program.getSourceFile(file)
  const module = source && checker.getSymbolAtLocation(source)
  if (module === undefined) throw new Error(`${file} is not a module.`)
  return checker
    .getExportsOfModule(module)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((exported) => {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported
      const isCommented =
        symbol.getDocumentationComment(checker).length > 0 ||
        // `export * as Name` has its comment on the statement.
        exported.declarations?.some(
          (node) => ts.isNamespaceExport(node) && ts.getJSDocCommentsAndTags(node.parent).length > 0,
        )
      if (!isCommented) uncommented.push(exported.name)
      return describe(exported.name, symbol)
    })
    .join("\n")
}

const commandsOf = (command: Command, path: string): ReadonlyArray<string> => [
  [
    path,
    ...command.registeredArguments.map((argument) =>
      argument.required ? `<${argument.name()}>` : `[${argument.name()}]`,
    ),
  ].join(" "),
  ...command.options.map(({ flags }) => `  ${flags}`).sort(),
  ...command.commands
    .toSorted((a, b) => (a.name() < b.name() ? -1 : 1))
    .flatMap((sub) => commandsOf(sub, `${path} ${sub.name()}`)),
]

const reports = [
  ...entries.map(({ name, file }) => ({ path: `api/${name}.txt`, text: `${exportsOf(file)}\n` })),
  { path: "api/cli.txt", text: `${commandsOf(makeProgram(), "muster").join("\n")}\n` },
  { path: "api/http.txt", text: `${routes().sort().join("\n")}\n` },
  { path: "api/mcp.txt", text: `${tools().sort().join("\n")}\n` },
]
mkdirSync("api", { recursive: true })
for (const { path, text: full } of reports) {
  // A type that has no name is printed by its file.
  const text = full.replaceAll(`${process.cwd()}/`, "")
  if (!process.argv.includes("--check")) writeFileSync(path, text)
  else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
    console.error(`${path} is out of date. Run \`npm run api\`, and give any break an upgrade step.`)
    process.exitCode = 1
  }
}
if (uncommented.length > 0) {
  console.error(`These exports have no comment: ${uncommented.join(", ")}`)
  process.exitCode = 1
}
