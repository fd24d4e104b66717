import { Array } from "effect"
import { digestOf } from "../../workers/store/outbox.ts"
import type { TaskRecord } from "../record.ts"
import type { Identity } from "./Draft.ts"

/** Which of a file's items were added before. muster ticks no box, so the file itself doesn't say. */

export type Source = NonNullable<TaskRecord["source"]>

export const sourceOf = (file: string, { item, place }: Identity): Source => ({
  file: digestOf(file),
  item: digestOf(item),
  place: digestOf(place),
})

const exactly = ({ file, item, place }: Source): string => `${file} ${item} ${place}`
const anywhere = ({ file, item }: Source): string => `${file} ${item}`

/**
 * For each source, its task among `earlier`. An item that has moved, or whose heading has changed, is the same item,
 * unless its task belongs to one of the `others`: items with the same words that are no longer to do.
 */
export const matchEarlier = (
  sources: ReadonlyArray<Source | undefined>,
  earlier: ReadonlyArray<TaskRecord>,
  others: ReadonlyArray<Identity>,
): ReadonlyArray<TaskRecord | undefined> => {
  const matches: Array<TaskRecord | undefined> = sources.map(() => undefined)
  const match = (keyOf: (source: Source) => string, tasks: ReadonlyArray<TaskRecord>): void => {
    // An item may have been cancelled and added again. The last of a group is taken first.
    const [live, cancelled] = Array.partition(tasks.toReversed(), ({ state }) => state === "cancelled")
    const groups = Array.groupBy([...cancelled, ...live], ({ source }) => (source ? keyOf(source) : ""))
    for (const [at, source] of sources.entries()) matches[at] ??= source && groups[keyOf(source)]?.pop()
  }
  if (earlier.length === 0) return matches
  match(exactly, earlier)
  const taken = new Set(matches)
  // In a file that now holds another plan, "Write tests" is not the task of that name which has merged.
  const known = new Set(earlier.map(({ source }) => source && anywhere(source)))
  const isOtherPlan = sources.filter((source) => source && known.has(anywhere(source))).length * 2 < sources.length
  const settled = new Set(others.map(({ item, place }) => `${digestOf(item)} ${digestOf(place)}`))
  match(
    anywhere,
    earlier
      .filter((task) => !taken.has(task) && !settled.has(`${task.source?.item} ${task.source?.place}`))
      .filter(({ state }) => !isOtherPlan || state !== "merged"),
  )
  return matches
}
