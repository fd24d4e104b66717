import type { BacklogReport, Task } from "@muster/contracts"
import { Array as List } from "effect"

/** Tasks that come after the same tasks, and that the same tasks come after. One line stands for all of their links. */
export interface Bundle {
  readonly key: string
  readonly tasks: ReadonlyArray<Task>
  readonly after: ReadonlyArray<Bundle>
  /** The length of the longest chain before it. */
  readonly step: number
}

/** By step, each bundle near those that it comes after. What isn't among the tasks is left out. */
export const stepsOf = ({
  tasks,
  order,
}: Pick<BacklogReport, "tasks" | "order">): ReadonlyArray<ReadonlyArray<Bundle>> => {
  const spans = new Map(tasks.flatMap(({ id }) => order[id] ?? []).map((span) => [span.join(), span]))
  const members = new Map(
    [...spans].map(([key, [first, last]]) => [key, tasks.filter(({ id }) => first <= id && id <= last)]),
  )
  const peers = List.groupBy(tasks, ({ id }) => JSON.stringify(order[id] ?? []))
  const groups = Object.values(peers).map((same) => ({
    same,
    before: new Set((order[same[0].id] ?? []).flatMap((span) => members.get(span.join()) ?? [])),
  }))
  const followersOf = (task: Task): string =>
    JSON.stringify(groups.flatMap(({ before }, at) => (before.has(task) ? at : [])))

  let left = groups.flatMap(({ same, before }) =>
    Object.values(List.groupBy(same, followersOf)).map((alike) => ({ alike, before: [...before] })),
  )
  const [placed, across] = [new Map<Task, Bundle>(), new Map<Bundle, number>()]
  const middleOf = ({ after }: Bundle): number =>
    after.reduce((sum, one) => sum + (across.get(one) ?? 0), 0) / after.length || 0
  const steps: Array<ReadonlyArray<Bundle>> = []
  while (left.length > 0) {
    const ready = left.filter(({ before }) => before.every((task) => placed.has(task)))
    // Edits on two machines at once can make a cycle, whose tasks are still shown.
    const taken = new Set(ready.length > 0 ? ready : left)
    const bundles = [...taken]
      .map(({ alike, before }): Bundle => {
        const after = [...new Set(before.flatMap((task) => placed.get(task) ?? []))]
        return { key: alike[0].id, tasks: alike, after, step: steps.length }
      })
      .sort((a, b) => middleOf(a) - middleOf(b))
    for (const [at, bundle] of bundles.entries()) {
      across.set(bundle, (at + 0.5) / bundles.length)
      for (const task of bundle.tasks) placed.set(task, bundle)
    }
    steps.push(bundles)
    left = left.filter((one) => !taken.has(one))
  }
  return steps
}

/** The bundle, all that it comes after, and all that come after it. `all` is in the order of their steps. */
export const chainOf = (bundle: Bundle, all: ReadonlyArray<Bundle>): ReadonlySet<Bundle> => {
  const [earlier, later] = [new Set([bundle]), new Set([bundle])]
  for (const one of earlier) for (const before of one.after) earlier.add(before)
  for (const one of all) if (one.after.some((before) => later.has(before))) later.add(one)
  return new Set([...earlier, ...later])
}
