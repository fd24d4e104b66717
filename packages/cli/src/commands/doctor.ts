import { DoctorReport, type Finding } from "@muster/contracts"
import { Doctor, layerDoctor } from "@muster/core"
import { layerBacklog } from "@muster/node/tasks/backlog"
import { Effect, Layer } from "effect"
import { EXIT, exitWith, type OutputOptions, runCommand, show } from "../output/run.ts"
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

export const doctor = (options: OutputOptions & { readonly fix?: boolean }): Promise<void> =>
  runCommand(
    options,
    Effect.gen(function* () {
      const report = yield* (yield* Doctor).examine(options)
      yield* show(options, DoctorReport, report, inWords)
      if (!report.healthy) yield* exitWith(EXIT.failed)
    }).pipe(Effect.provide(Layer.provide(layerDoctor, layerBacklog()))),
  )
