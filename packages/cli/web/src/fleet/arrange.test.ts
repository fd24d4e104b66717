import type { Fleet, FleetWorker } from "@muster/contracts"
import { expect, test } from "vitest"
import { arrange, type Branch } from "./arrange.ts"

const worker = (id: string, project: string, more: Partial<FleetWorker> = {}) =>
  ({ id, project, state: "idle", swarm: null, createdAt: id, ...more }) as FleetWorker

const fleetOf = (...workers: Array<FleetWorker>): Fleet => ({
  workers,
  sessions: [],
  panes: [],
  problems: [],
  scanning: false,
  home: "/",
})

test("projects and rows that need a person come first, then trouble, and closed workers stand apart", () => {
  const groups = arrange(
    fleetOf(
      worker("1", "/a"),
      worker("2", "/z", { state: "busy" }),
      worker("3", "/z", { state: "closed" }),
      worker("4", "/z", { state: "busy", stuck: true }),
      worker("5", "/z", { state: "waiting" }),
    ),
  )
  expect(groups.map(({ project, current, past }) => [project, current.map(({ key }) => key), past.length])).toEqual([
    ["/z", ["5", "4", "2"], 1],
    ["/a", ["1"], 0],
  ])
})

test("a swarm is a tree of who called whom, and an instance whose caller is forgotten stays in it", () => {
  const member = (id: string, caller: string | null) =>
    worker(id, "/a", { swarm: { id: "s", name: "team", instance: id, instanceId: id, caller } })
  const [group] = arrange(fleetOf(member("a", null), member("b", "a"), member("c", "b"), member("d", "gone")))
  const shape = ({ worker, called }: Branch): unknown => [worker.id, ...called.map(shape)]
  expect(group!.current.map((entry) => entry.kind === "swarm" && entry.roots.map(shape))).toEqual([
    [["a", ["b", ["c"]]], ["d"]],
  ])
})
