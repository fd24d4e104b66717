import type { Measurement } from "./measure.ts"

const LABEL_WIDTH = 52

const amount = (value: number, unit: string): string =>
  `${value.toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) < 10 ? 2 : 0 })}${/^\w/.test(unit) ? " " : ""}${unit}`

/** Prints a figure. One that misses its target makes the benchmark exit 1. */
export function report(label: string, value: number, unit = "", target?: { readonly atMost: number }): void {
  const missed = target !== undefined && !(value <= target.atMost)
  const verdict = target === undefined ? "" : `  (at most ${amount(target.atMost, unit)}: ${missed ? "MISSED" : "met"})`
  console.log(`${label.padEnd(LABEL_WIDTH)} ${amount(value, unit)}${verdict}`)
  if (missed) process.exitCode = 1
}

export function reportMeasurement(label: string, { wallMs, cpuMs, peakMb }: Measurement): void {
  const figures = [amount(wallMs, "ms"), `CPU ${amount(cpuMs, "ms")}`, `peak ${amount(peakMb, "MB")}`]
  console.log(`${label.padEnd(LABEL_WIDTH)} ${figures.join(", ")}`)
}

/** The ratio of two programs' times, and that of their CPU times, which other work on the machine disturbs less. */
export function reportRatio(label: string, ours: Measurement, theirs: Measurement, atMost: number): void {
  const both = (key: "wallMs" | "cpuMs"): string => `${amount(ours[key], "")} to ${amount(theirs[key], "ms")}`
  report(`${label}, ${both("wallMs")}`, ours.wallMs / theirs.wallMs, "×", { atMost })
  report(`  in CPU time, ${both("cpuMs")}`, ours.cpuMs / theirs.cpuMs, "×")
}
