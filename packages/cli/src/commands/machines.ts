import { type Machine, MachineList } from "@muster/contracts"
import { Machines, type NewMachine } from "@muster/core"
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

export const add = withWorkers(function* (
  name: string,
  destination: string,
  options: OutputOptions & Partial<NewMachine>,
) {
  const machine = yield* (yield* Machines).add({ ...options, name, destination })
  const next = `\`muster spawn --machine ${name} --dir PATH\` starts a worker there.`
  yield* show(
    options,
    MachineList,
    { machines: [machine] },
    () => `Added ${name}, with muster ${machine.version}. ${next}`,
  )
})

export const ls = withWorkers(function* (options: OutputOptions) {
  const machines = yield* (yield* Machines).list
  yield* show(options, MachineList, { machines }, () => inWords(machines))
})

export const remove = withWorkers(function* (name: string, options: OutputOptions) {
  const { list, remove } = yield* Machines
  yield* remove(name)
  const machines = options.json ? yield* list : []
  yield* show(options, MachineList, { machines }, () => `Removed ${oneLine(name)}. Any workers there go on.`)
})
