import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { writeClaude } from "./home/claude.ts"
import { writeCodex } from "./home/codex.ts"
import { Dice } from "./home/dice.ts"
import type { World } from "./home/log.ts"

export { NEEDLE } from "./home/log.ts"

/** A made-up home, and the truth about it. */
export interface Home extends World {
  /** The number of sessions in each project directory. */
  readonly projects: ReadonlyMap<string, number>
}

/** The first two share one of Claude Code's folders; the others have a space and non-ASCII. */
const AWKWARD_NAMES = ["web.app", "web-app", "my notes", "日本語"]

/** An empty home, which is removed when this process exits. */
export function emptyWorld(): World {
  const home = realpathSync(mkdtempSync(`${tmpdir()}/muster-home-`))
  process.on("exit", () => rmSync(home, { recursive: true }))
  return { home, dice: new Dice(), bytes: 0, tokens: 0, needles: 0 }
}

/** Writes transcripts of both agents in the formats of several versions. Most are small, and a few hold much of the data. */
export function makeHome(sessions: number, megabytes: number): Home {
  const world = emptyWorld()
  const { dice, home } = world
  const names = Array.from(
    { length: Math.max(4, sessions / 40) },
    (_, at) => AWKWARD_NAMES[at] ?? `${dice.word()}-${at}`,
  )
  const weights = Array.from({ length: sessions }, () => dice.skewed(1e6, 1.5))
  let weightLeft = weights.reduce((sum, weight) => sum + weight)
  const projects = new Map<string, number>()
  for (const weight of weights) {
    const budget = ((megabytes * 1e6 - world.bytes) * weight) / weightLeft
    weightLeft -= weight
    const cwd = `${home}/code/${names[Math.floor(dice.random() ** 2.5 * names.length)]}`
    const write = dice.chance(0.7) ? writeClaude : writeCodex
    write(world, cwd, Date.UTC(2026, 0, 1) + dice.int(0, 180 * 86_400) * 1000, budget)
    projects.set(cwd, (projects.get(cwd) ?? 0) + 1)
  }
  for (const cwd of projects.keys()) mkdirSync(cwd, { recursive: true })
  return { ...world, projects }
}
