// Runs the short commands in a made-up home, and keeps of the large chunks only the code that they compiled.
// Most of Effect is never called, and loading its compiled code costs more than the calls that then compile the rest.
const { readFileSync, writeFileSync } = process.getBuiltinModule("node:fs")
const { createRequire, Module } = process.getBuiltinModule("node:module")
const { Script } = process.getBuiltinModule("node:vm")

const LARGE = 50_000
const [main] = process.argv.slice(2)
const load = createRequire(main)
const large = new Map()
load.extensions[".js"] = (module, filename) => {
  const source = Module.wrap(readFileSync(filename, "utf8"))
  const script = new Script(source, { filename })
  if (source.length > LARGE) large.set(filename, script)
  script.runInThisContext()(module.exports, createRequire(filename), module, filename, module.path)
}

async function warm() {
  for (const emitter of [process, process.stdout]) emitter.setMaxListeners(0)
  for (const words of [
    ["ls"],
    ["ls", "--json"],
    ["scan"],
    ["scan", "--json"],
    ["sessions", "--limit", "0"],
    ["sessions", "--json"],
    ["usage"],
    ["usage", "--json"],
    ["task", "ls"],
    ["task", "stop"],
    ["events"],
    ["mcp"],
  ]) {
    process.argv = [process.execPath, "muster", ...words]
    await load(main).main()
  }
  // Some need native modules, and muster is of use on a system that lacks them.
  process.exitCode = 0
  for (const [filename, script] of large) writeFileSync(`${filename}.cache`, script.createCachedData())
}
void warm()
