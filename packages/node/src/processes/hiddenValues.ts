import { Array } from "effect"

export interface GroupMember {
  readonly pid: number
  readonly parent: number
  /** Its process group, whose number is that of the process that began it. */
  readonly group: number
}

/** The parent of a process whose own has ended. */
const ADOPTER = 1

/**
 * macOS hides the environment of Apple's own programs, such as `/bin/sh` and `/bin/sleep` (`sysctl_procargsx` in XNU).
 * This gives each the value of a variable that its relatives prove it to have. `shown` has an entry for each process
 * whose environment can be read.
 */
export const withHiddenValues = (
  processes: ReadonlyArray<GroupMember>,
  shown: ReadonlyMap<number, string | undefined>,
): ReadonlyMap<number, string> => {
  const byPid = new Map(processes.map((process) => [process.pid, process]))
  const groups = Array.groupBy(processes, ({ group }) => String(group))
  const values = new Map(shown)

  const sharedBy = (members: ReadonlyArray<GroupMember>): string | undefined => {
    const [value, ...others] = new Set(members.filter(({ pid }) => shown.has(pid)).map(({ pid }) => shown.get(pid)))
    return others.length === 0 ? value : undefined
  }

  const infer = ({ pid, parent, group }: GroupMember): string | undefined => {
    const members = groups[group] ?? []
    // A shell that wraps a program may have been started with another value than its parent's, as a worker's worker is.
    if (pid === group) return sharedBy(members.filter((member) => member.parent === pid)) ?? valueOf(parent)
    if (parent !== ADOPTER) return valueOf(parent)
    return byPid.has(group) ? valueOf(group) : sharedBy(members)
  }

  const valueOf = (pid: number): string | undefined => {
    const process = byPid.get(pid)
    // Set first: the kernel is its own parent.
    if (process !== undefined && !values.has(pid)) values.set(pid, undefined).set(pid, infer(process))
    return values.get(pid)
  }

  return new Map(
    processes.flatMap(({ pid }) => {
      const value = valueOf(pid)
      return value === undefined ? [] : [[pid, value] as const]
    }),
  )
}
