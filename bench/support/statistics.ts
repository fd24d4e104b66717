/** The nearest-rank percentile: the smallest value that at least `percent` of the values don't exceed. */
function percentile(values: ReadonlyArray<number>, percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? NaN
}

export const median = (values: ReadonlyArray<number>): number => percentile(values, 50)
export const p95 = (values: ReadonlyArray<number>): number => percentile(values, 95)
