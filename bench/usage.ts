// `usage` on 5,000 sessions (1 GB) beside ccusage, which is no dependency: `npm install ccusage@20.0.24` somewhere, and put
// it on the PATH, or its path in CCUSAGE. Before each later count one transcript has changed, as one has in real use.
import { strictEqual } from "node:assert"
import { appendFileSync, readdirSync, rmSync } from "node:fs"
import type { UsageReport } from "@muster/contracts"
import { musterIn } from "./support/history.ts"
import { numberOption, report, reportRatio, sideBySide } from "./support/index.ts"
import { makeHome } from "./support/makeHome.ts"

const { home, tokens } = makeHome(5000, 1000)
const archive = `${home}/.codex/archived_sessions`
const usage = musterIn(home, "usage", "--json")
const [first, later, ccusage] = await sideBySide(
  [
    { ...usage, prepare: () => rmSync(`${home}/.muster/cache/usage.db`, { force: true }) },
    { ...usage, prepare: () => appendFileSync(`${archive}/${readdirSync(archive)[0]}`, "\n") },
    {
      executable: process.env.CCUSAGE ?? "ccusage",
      args: ["session", "--offline", "--json"],
      env: { HOME: home, PATH: process.env.PATH ?? "" },
    },
  ],
  numberOption("rounds", 7),
)
for (const { stdout } of [first, later]) {
  const { totals }: UsageReport = JSON.parse(stdout)
  strictEqual(totals.total, tokens)
}
reportRatio("first usage against ccusage", first, ccusage, 0.9)
report("  its memory", first.peakMb, "MB")
reportRatio("later usage against ccusage", later, ccusage, 0.18)
