// Runs the benchmarks in this folder, or those named: `npm run bench -- ls wait`. Exits 1 if one misses a target.
import { spawnSync } from "node:child_process"
import { readdirSync } from "node:fs"
import { availableParallelism, cpus, loadavg, totalmem } from "node:os"
import { fileURLToPath } from "node:url"

const folder = fileURLToPath(new URL(".", import.meta.url))
const known = readdirSync(folder)
  .filter((file) => /^[\w-]+\.ts$/.test(file) && file !== "run.ts")
  .map((file) => file.replace(/\.ts$/, ""))
const named = process.argv.slice(2).filter((arg) => !arg.startsWith("-"))
const flags = process.argv.slice(2).filter((arg) => arg.startsWith("-"))

const unknown = named.filter((name) => !known.includes(name))
if (unknown.length > 0) {
  console.error(`No benchmark is named ${unknown.join(" or ")}. Choose from: ${known.join(", ")}.`)
  process.exit(2)
}

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`
console.log(`${availableParallelism()} × ${cpus()[0]?.model}, ${memory}, ${process.platform}, Node ${process.version}`)

// Each gets a process of its own, so that one's heap and open handles don't weigh on the next.
const missed = (named.length > 0 ? named : known).filter((name) => {
  console.log(`\n## ${name} (load average ${loadavg()[0]?.toFixed(1)})`)
  const args = [...process.execArgv, `${folder}${name}.ts`, ...flags]
  return spawnSync(process.execPath, args, { stdio: "inherit" }).status !== 0
})
if (missed.length > 0) {
  console.error(`\nFailed or missed a target: ${missed.join(", ")}`)
  process.exitCode = 1
}
