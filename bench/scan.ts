// `scan` of 5,000 sessions (1 GB) beside a loop that stats each file and reads 8 KiB, and of 50,000 smaller ones.
import { deepStrictEqual } from "node:assert"
import type { ScanResult } from "@muster/contracts"
import { agentFolders, baseline, musterIn } from "./support/history.ts"
import { type Measurement, report, reportMeasurement, sideBySide } from "./support/index.ts"
import { makeHome } from "./support/makeHome.ts"

async function compare(sessions: number, rounds: number): Promise<readonly [Measurement, Measurement]> {
  const { home, projects } = makeHome(sessions, 1000)
  const [bare, scan] = await sideBySide(
    [baseline("heads", ...agentFolders(home)), musterIn(home, "scan", "--json")],
    rounds,
  )
  const { candidates }: ScanResult = JSON.parse(scan.stdout)
  deepStrictEqual(new Map(candidates.map(({ path, threadCount }) => [path, threadCount])), projects)
  reportMeasurement(`bare loop, ${sessions} sessions`, bare)
  reportMeasurement(`scan, ${sessions} sessions`, scan)
  return [bare, scan]
}

const [bare, scan] = await compare(5000, 21)
report("scan / bare loop", scan.wallMs / bare.wallMs, "×", { atMost: 2.2 })
report("scan's memory", scan.peakMb, "MB", { atMost: 150 })
const [, large] = await compare(50_000, 3)
report("ten times the sessions", large.wallMs / scan.wallMs, "×", { atMost: 10 })
