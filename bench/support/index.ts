export { MUSTER } from "../../e2e/support/sandbox.ts"
export { measure, type Measurement, type Program, sideBySide } from "./measure.ts"
export { report, reportMeasurement } from "./report.ts"
export { median, p95, percentile } from "./statistics.ts"
