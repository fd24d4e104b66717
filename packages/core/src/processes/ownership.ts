import type { ProcessIdentity } from "@muster/contracts"
import type { Ownership, ProcessInfo } from "../system/ProcessTracker.ts"

export const isSameProcess = (a: ProcessIdentity, b: ProcessIdentity): boolean =>
  a.pid === b.pid && a.started === b.started && a.boot === b.boot

/** The seeds and all below them, parents first, without entering a process that `admits` refuses. */
export const withDescendants = (
  processes: ReadonlyArray<ProcessInfo>,
  seeds: ReadonlyArray<ProcessInfo>,
  admits: (process: ProcessInfo) => boolean = () => true,
): ReadonlyArray<ProcessInfo> => {
  const children = new Map<number, Array<ProcessInfo>>()
  for (const process of processes) {
    const siblings = children.get(process.parent)
    if (siblings === undefined) children.set(process.parent, [process])
    else siblings.push(process)
  }
  const found = new Set(seeds)
  // A set's iterator also visits what is added on the way.
  for (const { identity } of found) children.get(identity.pid)?.forEach((child) => admits(child) && found.add(child))
  return [...found]
}

/** The rule of `Ownership`. `marks` holds each process's `MUSTER_WORKER_ID`. */
export const selectOwned = (
  processes: ReadonlyArray<ProcessInfo>,
  marks: ReadonlyMap<number, string>,
  { workerId, roots, shared = [] }: Ownership,
  callerPid: number,
): ReadonlyArray<ProcessInfo> => {
  const caller = processes.filter(({ identity }) => identity.pid === callerPid)
  const isMarked = ({ identity }: ProcessInfo): boolean => workerId !== "" && marks.get(identity.pid) === workerId
  const isRoot = ({ identity }: ProcessInfo): boolean => roots.some((root) => isSameProcess(root, identity))
  const isSeed = (process: ProcessInfo): boolean => isMarked(process) || isRoot(process)
  // A worker that closes itself must live to finish the job, and its helpers carry the same mark as it does.
  const ofCaller = marks.get(callerPid) === workerId ? withDescendants(processes, caller) : caller
  const services = processes.filter(({ argv }) => shared.some((service) => service.test(argv.join(" "))))
  // A session of such a service may have started muster, and so this worker, which bears a mark that the service lacks.
  const served = services.flatMap((service) =>
    withDescendants(processes, [service], (process) => isMarked(service) || !isSeed(process)),
  )
  const spared = new Set([...ofCaller, ...served])
  return withDescendants(
    processes,
    processes.filter((process) => isSeed(process) && !spared.has(process)),
    (process) => !spared.has(process) && (isMarked(process) || !marks.has(process.identity.pid)),
  )
}
