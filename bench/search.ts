// `search` on 5,000 sessions (1 GB), beside ripgrep and JSON.parse of every line.
import { ok, strictEqual } from "node:assert"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { rmSync } from "node:fs"
import { createInterface } from "node:readline"
import type { SearchResult } from "@muster/contracts"
import { agentFolders, baseline, musterIn } from "./support/history.ts"
import { type Measurement, median, type Program, report, reportMeasurement, sideBySide } from "./support/index.ts"
import { type Home, makeHome, NEEDLE } from "./support/makeHome.ts"

type Command = "first search" | "later search"

function commandsIn({ home }: Home): Readonly<Record<Command, Program>> {
  const search = musterIn(home, "search", NEEDLE, "--limit", "0", "--json")
  return {
    "first search": { ...search, prepare: () => rmSync(`${home}/.muster/cache/search.db`, { force: true }) },
    "later search": search,
  }
}

const [small, world] = [makeHome(500, 100), makeHome(5000, 1000)]
const { home } = world
const env = { HOME: home, PATH: process.env.PATH ?? "" }
const ripgrep = { executable: "rg", args: ["-l", NEEDLE, ...agentFolders(home)], env }

/** Runs a command in turn with its rival, and with itself on a tenth of the sessions. */
async function compare(
  name: Command,
  rivalName: string,
  rival: Program,
  atMost: number,
  rounds: number,
): Promise<Measurement> {
  const [ours, tenth, theirs] = await sideBySide([commandsIn(world)[name], commandsIn(small)[name], rival], rounds)
  reportMeasurement(name, ours)
  report(`  ${rivalName}`, theirs.wallMs, "ms")
  report(`  against ${rivalName}`, ours.wallMs / theirs.wallMs, "×", { atMost })
  report("  against a tenth of the sessions", ours.wallMs / tenth.wallMs, "×", { atMost: 12 })
  return ours
}

const build = await compare("first search", "JSON.parse of every line", baseline("parse", ...agentFolders(home)), 3, 3)
report("  its memory", build.peakMb, "MB", { atMost: 400 })
const { hits }: SearchResult = JSON.parse((await compare("later search", "rg -l", ripgrep, 1.5, 15)).stdout)
strictEqual(new Set(hits.map(({ sessionId }) => sessionId)).size, world.needles)

const server = spawn(process.execPath, musterIn(home, "serve", "--port", "0", "--no-open", "--json").args, {
  env: { HOME: home },
  stdio: ["ignore", "pipe", "inherit"],
})
const { url, token } = JSON.parse((await once(createInterface(server.stdout), "line"))[0])
const times: Array<number> = []
for (let round = 0; round < 41; round++) {
  const start = performance.now()
  const response = await fetch(new URL(`/api/search?q=${NEEDLE}`, url), {
    headers: { authorization: `Bearer ${token}` },
  })
  ok((await response.text()).includes(NEEDLE))
  times.push(performance.now() - start)
}
server.kill()
report("search in the running server", median(times), "ms", { atMost: 50 })
