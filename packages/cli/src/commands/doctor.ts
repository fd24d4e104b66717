import { DoctorReport, type Finding } from "@muster/contracts"
import { Doctor, layerDoctor } from "@muster/core"
import { layerLocalControl } from "@muster/node/control"
import { layerTaskStore } from "@muster/node/tasks/store"
import { Layer } from "effect"
import { commandOn, EXIT, exitWith, type OutputOptions, show } from "../output/run.ts"
import { colour, oneLine, table } from "../output/text.ts"

const PAINT: Readonly<Record<Finding["status"], (text: string) => string>> = {
  ok: colour.green,
  fixed: colour.green,
  warning: colour.yellow,
  problem: colour.red,
}

const inWords = ({ findings }: DoctorReport): string => {
  const rows = findings.map(({ check, status, message }) => [check, PAINT[status](status), oneLine(message)])
  const fixable = findings.filter(({ fixable }) => fixable).length
  const advice = fixable === 0 ? "" : `\n\n\`muster doctor --fix\` puts ${fixable} of these right.`
  return table(["CHECK", "STATUS", "DETAIL"], rows) + advice
}

const layer = layerDoctor.pipe(Layer.provide(layerTaskStore), Layer.provide(layerLocalControl()))

export const doctor = commandOn(layer)(function* (options: OutputOptions & { readonly fix?: boolean }) {
  const report = yield* (yield* Doctor).examine(options)
  yield* show(options, DoctorReport, report, inWords)
  if (!report.healthy) yield* exitWith(EXIT.failed)
})
