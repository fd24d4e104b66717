import { type Machine, MachineList } from "@muster/contracts"
import { Machines, type NewMachine } from "@muster/core"
import { Effect } from "effect"
import { type OutputOptions, show } from "../output/run.ts"
import { colour, oneLine, table } from "../output/text.ts"
import { withWorkers } from "./withWorkers.ts"

const inWords = (machines: ReadonlyArray<Machine>): string => {
  if (machines.length === 0) return "No machines. Add one with `muster machine add NAME DESTINATION`."
  const rows = machines.map(({ name, destination, reachable, version }) => [
    colour.bold(oneLine(name)),
    oneLine(destination),
    reachable ? colour.green("yes") : colour.red("no"),
    version ?? "",
  ])
  const problems = machines.flatMap(({ problem }) => (problem === null ? [] : `\n${oneLine(problem)}`))
  return [table(["NAME", "DESTINATION", "REACHABLE", "VERSION"], rows), ...problems].join("\n")
}

export const add = (name: string, destination: string, options: OutputOptions & Partial<NewMachine>): Promise<void> =>
  withWorkers(options, () =>
    Effect.gen(function* () {
      const machine = yield* (yield* Machines).add({ ...options, name, destination })
      const next = `\`muster spawn --machine ${name} --dir PATH\` starts a worker there.`
      yield* show(
        options,
        MachineList,
        { machines: [machine] },
        () => `Added ${name}, with muster ${machine.version}. ${next}`,
      )
    }),
  )

export const ls = (options: OutputOptions): Promise<void> =>
  withWorkers(options, () =>
    Effect.flatMap(
      Effect.flatMap(Machines, ({ list }) => list),
      (machines) => show(options, MachineList, { machines }, () => inWords(machines)),
    ),
  )

export const remove = (name: string, options: OutputOptions): Promise<void> =>
  withWorkers(options, () =>
    Effect.gen(function* () {
      const { list, remove } = yield* Machines
      yield* remove(name)
      const machines = options.json ? yield* list : []
      yield* show(options, MachineList, { machines }, () => `Removed ${oneLine(name)}. Any workers there go on.`)
    }),
  )
