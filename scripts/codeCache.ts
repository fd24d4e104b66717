// Compiles the command line's chunks ahead of time, for `useCodeCache`.
import { execFileSync } from "node:child_process"
import { readdirSync, writeFileSync } from "node:fs"
import { resolve } from "node:path"
import { setFlagsFromString } from "node:v8"
import { makeHome } from "../bench/support/makeHome.ts"
import { cacheOf, scriptOf } from "../packages/node/src/codeCache.ts"

const folder = "dist/cli"
writeFileSync(`${folder}/package.json`, '{ "type": "commonjs" }\n')

// The entries have no hash in their names, and are loaded before the cache is in use.
for (const name of readdirSync(folder).filter((name) => /-.*\.js$/.test(name))) {
  // V8 otherwise compiles a function at its first call. It takes a cache only from the flags that it runs with.
  setFlagsFromString("--no-lazy")
  const script = scriptOf(`${folder}/${name}`)
  setFlagsFromString("--lazy")
  writeFileSync(cacheOf(`${folder}/${name}`), script.createCachedData())
}

/** What an MCP client asks first. */
const client = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "build", version: "0" } }
const GREETING = [{ method: "initialize", params: client }, { method: "tools/list" }]

const { home } = makeHome(20, 1)
const main = resolve(folder, readdirSync(folder).find((name) => /^main-.*\.js$/.test(name)) ?? "main.js")
execFileSync(process.execPath, ["scripts/warmCodeCache.cjs", main], {
  env: { HOME: home },
  input: GREETING.map((request, id) => `${JSON.stringify({ jsonrpc: "2.0", id, ...request })}\n`).join(""),
  stdio: ["pipe", "ignore", "inherit"],
})
