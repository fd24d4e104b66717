import { expect, it } from "vitest"
import type { ProcessInfo } from "../system/ProcessTracker.ts"
import { selectOwned } from "./ownership.ts"

type Row = readonly [pid: number, parent: number, mark?: string]

const identity = (pid: number) => ({ pid, started: "1", boot: "a" })

const ownedPids = (rows: ReadonlyArray<Row>, { workerId = "ada", roots = [] as Array<number>, caller = 0 } = {}) => {
  const processes = rows.map(([pid, parent]): ProcessInfo => ({ identity: identity(pid), parent, argv: [], cpuMs: 0 }))
  const marks = new Map(rows.flatMap(([pid, , mark]) => (mark === undefined ? [] : [[pid, mark] as const])))
  return selectOwned(processes, marks, { workerId, roots: roots.map(identity) }, caller)
    .map((process) => process.identity.pid)
    .sort()
}

it("a process with an empty mark is left out, with all below it", () => {
  expect(
    ownedPids([
      [2, 1, "ada"],
      [3, 2, ""],
      [4, 3],
      [5, 2],
    ]),
  ).toEqual([2, 5])
})

it("an empty worker id owns nothing", () => {
  expect(ownedPids([[2, 1, ""]], { workerId: "" })).toEqual([])
})

it("an adopted agent, which has no mark, is owned through its root", () => {
  expect(
    ownedPids(
      [
        [2, 1],
        [3, 2],
        [4, 3],
        [5, 2],
      ],
      { roots: [3] },
    ),
  ).toEqual([3, 4])
})

it("a worker that closes itself spares the process that does the closing, and its helpers", () => {
  expect(
    ownedPids(
      [
        [2, 1, "ada"],
        [3, 2, "ada"],
        [4, 3, "ada"],
        [5, 2, "ada"],
      ],
      { caller: 3 },
    ),
  ).toEqual([2, 5])
})

it("a host ends a worker that is its own child", () => {
  expect(
    ownedPids(
      [
        [2, 1],
        [3, 2, "ada"],
        [4, 2],
      ],
      { caller: 2 },
    ),
  ).toEqual([3])
})

it("a shared service is left out with its sessions, but not with a worker that one of them started", () => {
  const owned = (rows: ReadonlyArray<Row>) => {
    const processes = rows.map(([pid, parent]) => ({
      identity: identity(pid),
      parent,
      argv: pid === 3 ? ["agent", "daemon"] : [],
    }))
    const marks = new Map(rows.flatMap(([pid, , mark]) => (mark === undefined ? [] : [[pid, mark] as const])))
    const owner = { workerId: "ada", roots: [identity(2)], shared: [/^agent daemon/] }
    return selectOwned(processes, marks, owner, 0).map((process) => process.identity.pid)
  }
  expect(
    owned([
      [2, 1, "ada"],
      [3, 2, "ada"],
      [4, 3, "ada"],
      [5, 2, "ada"],
    ]),
  ).toEqual([2, 5])
  expect(
    owned([
      [2, 1],
      [3, 2],
      [4, 3],
      [5, 2],
    ]),
  ).toEqual([2, 5])
  expect(
    owned([
      [3, 1],
      [4, 3],
      [2, 4, "ada"],
      [5, 2],
    ]),
  ).toEqual([2, 5])
})
