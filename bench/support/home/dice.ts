const WORDS = (
  "the a to of in and is for with this that file test build error return const function import " +
  "export type value config server client request cache index parser stream module update fix " +
  "check result option schema layer handler route query migration refactor timeout retry"
).split(" ")
const PUNCTUATION = [" ", " ", ".", "(", ");\n  ", ' = "', '", ', " {\n\t"]

/** Seeded randomness. Text is cut from pools, which is fast and still has quotes, line feeds and non-ASCII to escape. */
export class Dice {
  private state = 0x5bd1e995
  private readonly prosePool = this.pool(() => (this.chance(0.08) ? ".\n" : this.chance(0.003) ? " — é " : " "))
  private readonly codePool = this.pool(() => this.pick(PUNCTUATION))
  private readonly base64Pool = Buffer.from(Array.from({ length: 900_000 }, () => this.int(0, 255))).toString("base64")

  random(): number {
    this.state ^= this.state << 13
    this.state ^= this.state >>> 17
    this.state ^= this.state << 5
    return (this.state >>> 0) / 2 ** 32
  }

  int(low: number, high: number): number {
    return low + Math.floor(this.random() * (high - low + 1))
  }

  chance(probability: number): boolean {
    return this.random() < probability
  }

  pick(items: ReadonlyArray<string>): string {
    return items[this.int(0, items.length - 1)] ?? ""
  }

  /** Log-normal: mostly near the median, sometimes far above it. */
  skewed(median: number, sigma: number, max = Infinity): number {
    const normal = Math.sqrt(-2 * Math.log(1 - this.random())) * Math.cos(2 * Math.PI * this.random())
    return Math.min(max, Math.ceil(median * Math.exp(sigma * normal)))
  }

  hex(length: number): string {
    return Array.from({ length }, () => this.int(0, 15).toString(16)).join("")
  }

  uuid(): string {
    return `${this.hex(8)}-${this.hex(4)}-4${this.hex(3)}-a${this.hex(3)}-${this.hex(12)}`
  }

  word(): string {
    return this.pick(WORDS)
  }

  prose(length: number): string {
    return this.cut(this.prosePool, length).trim() || "ok"
  }

  code(length: number): string {
    return this.cut(this.codePool, length)
  }

  blob(length: number): string {
    return this.cut(this.base64Pool, length - (length % 4))
  }

  private pool(separator: () => string): string {
    return Array.from({ length: 200_000 }, () => this.word() + separator()).join("")
  }

  private cut(pool: string, length: number): string {
    const start = this.int(0, pool.length - length)
    return pool.slice(start, start + length)
  }
}
