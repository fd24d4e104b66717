import { WorktreeList, WorktreePruning, type WorktreeStatus } from "@muster/contracts"
import { layerEventLog, layerSessionRegistry, layerWorktrees, makeResolvePath, Worktrees } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { layerProcessLauncher } from "@muster/node/processes/launcher"
import { layerSandbox } from "@muster/node/sandbox/layer"
import { Layer } from "effect"
import { commandOn, show } from "../output/run.ts"
import { colour, oneLine, shortPath, table } from "../output/text.ts"
import type { WorktreesOptions } from "../help/worktrees.ts"

const withWorktrees = layerWorktrees.pipe(
  Layer.provide(layerSessionRegistry),
  Layer.provide([layerEventLog, layerSandbox]),
  Layer.provide([layerFileLock, layerProcessLauncher]),
  Layer.provideMerge(layerBase()),
  commandOn,
)

const row = ({ path, branch, worker, dirty, registered, commitsAhead }: WorktreeStatus): ReadonlyArray<string> => [
  worker === null ? "-" : oneLine(worker.closed ? `${worker.name} (closed)` : worker.name),
  oneLine(branch ?? (registered ? "(detached)" : "-")),
  !registered ? colour.red("orphan") : dirty ? colour.yellow("dirty") : "clean",
  String(commitsAhead),
  shortPath(path),
]

const listInWords = ({ worktrees }: WorktreeList): string =>
  worktrees.length === 0
    ? "No worktrees. In a git repository, `muster spawn` makes one for each worker."
    : table(["WORKER", "BRANCH", "STATE", "AHEAD", "PATH"], worktrees.map(row))

const pruningInWords = ({ removed, kept }: WorktreePruning): string =>
  [
    ...removed.map(
      ({ path, branch }) =>
        `Removed ${shortPath(path)}.${branch === null ? "" : ` Its branch ${oneLine(branch)} stays.`}`,
    ),
    ...kept.map(({ path, keptBecause }) => `Kept ${shortPath(path)}: ${oneLine(keptBecause.join("; "))}.`),
    ...(removed.length === 0 ? ["Nothing to remove."] : []),
  ].join("\n")

export const list = withWorktrees(function* (options: WorktreesOptions) {
  const worktrees = yield* (yield* Worktrees).list(options.project && (yield* makeResolvePath)(options.project))
  yield* show(options, WorktreeList, { worktrees }, listInWords)
})

export const prune = withWorktrees(function* (options: WorktreesOptions) {
  const pruning = yield* (yield* Worktrees).prune(options.project && (yield* makeResolvePath)(options.project))
  yield* show(options, WorktreePruning, pruning, pruningInWords)
})
