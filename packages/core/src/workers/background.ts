import type { WorkerRecord } from "@muster/contracts"
import { type Duration, Effect, Predicate, Schedule } from "effect"
import { ownership } from "../agents/Agents.ts"
import { type ProcessInfo, ProcessTracker } from "../system/ProcessTracker.ts"

/** What an agent's commands have left running once its turn has ended. */

const isShell = ({ argv: [program = "", ...args] }: ProcessInfo): boolean =>
  /(^|\/)(ba|z|da)?sh$/.test(program) && args.some((word) => /^-\w*c$/.test(word))

/**
 * The first process of each such command. Agents run commands through a shell, and their servers and helpers without
 * one, or through npx. What has left the agent's tree is a command's too.
 */
export const commandsAmong = (
  all: ReadonlyArray<ProcessInfo>,
  roots: ReadonlyArray<number>,
): ReadonlyArray<ProcessInfo> => {
  const byPid = new Map(all.map((one) => [one.identity.pid, one]))
  const chainOf = (one: ProcessInfo | undefined): ReadonlyArray<ProcessInfo> =>
    one ? [one, ...chainOf(byPid.get(one.parent))] : []
  const spine = new Set(roots.flatMap((pid) => chainOf(byPid.get(pid))))
  const isCommand = (one: ProcessInfo): boolean => {
    const parent = byPid.get(one.parent)
    if (spine.has(one)) return false
    return parent === undefined || (isShell(one) && !isShell(parent) && !/^np[mx]\b/.test(parent.argv[0] ?? ""))
  }
  return all.filter((one) => isCommand(one) && !chainOf(one).slice(1).some(isCommand))
}

/** Waits for them, and ends those that outlast the patience. Gives the command lines that it ended. */
export const endBackground = Effect.fnUntraced(function* (record: WorkerRecord, patience: Duration.DurationInput) {
  const tracker = yield* ProcessTracker
  const roots = [record.process, record.agent_process].filter(Predicate.isNotNull)
  const owned = tracker.owned(yield* ownership(record.session_id, roots))
  const running = Effect.map(owned, (all) =>
    commandsAmong(
      all,
      roots.map(({ pid }) => pid),
    ),
  )
  const ended = Effect.repeat(running, { schedule: Schedule.spaced("500 millis"), until: ({ length }) => length === 0 })
  if ((yield* Effect.timeoutOption(ended, patience))._tag === "Some") return []
  const left = yield* running
  const trees = yield* Effect.forEach(left, ({ identity }) => tracker.tree(identity))
  yield* tracker.terminate({ workerId: "", roots: trees.flat().map(({ identity }) => identity) })
  // A shell's own command line is mostly the agent's wrapping, and bubblewrap's is muster's.
  const isOwn = (one: ProcessInfo): boolean => !isShell(one) && !/(^|\/)bwrap$/.test(one.argv[0] ?? "")
  return trees.flatMap((tree) => (tree.find(isOwn) ?? tree[0])?.argv.join(" ").slice(0, 80) ?? [])
})
