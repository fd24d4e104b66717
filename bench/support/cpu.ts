import { readFileSync } from "node:fs"

/** A process's own time and that of the programs that it ran. Linux counts in hundredths of a second. */
export const cpuSeconds = (pid: number | string): number =>
  (readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1] ?? "")
    .split(" ")
    .slice(11, 15)
    .reduce((sum, ticks) => sum + Number(ticks) / 100, 0)
