import { appendFileSync, mkdirSync, utimesSync } from "node:fs"
import { dirname } from "node:path"
import type { Dice } from "./dice.ts"

/** In the first prompt of about 1% of the sessions, and nowhere else. */
export const NEEDLE = "zanzibar"

/** What the writers share: where they write, and the ground truth so far. */
export interface World {
  readonly home: string
  readonly dice: Dice
  bytes: number
  tokens: number
  needles: number
}

export function promptText(world: World, isFirst: boolean): string {
  const text = world.dice.prose(world.dice.skewed(120, 1.1, 20_000))
  if (!isFirst || !world.dice.chance(0.01)) return text
  world.needles++
  return `${text} ${NEEDLE}`
}

/** One transcript while it is written, with a clock of its own. */
export class Log {
  bytes = 0
  private lines: Array<string> = []

  constructor(
    private readonly world: World,
    private readonly path: string,
    public now: number,
  ) {
    mkdirSync(dirname(path), { recursive: true })
  }

  tick(): string {
    return new Date((this.now += this.world.dice.int(40, 6000))).toISOString()
  }

  add(record: object): void {
    const line = `${JSON.stringify(record)}\n`
    this.bytes += Buffer.byteLength(line)
    if (this.lines.push(line) >= 10_000) this.flush()
  }

  close(): void {
    this.flush()
    utimesSync(this.path, this.now / 1000, this.now / 1000)
    this.world.bytes += this.bytes
  }

  private flush(): void {
    appendFileSync(this.path, this.lines.join(""))
    this.lines = []
  }
}
