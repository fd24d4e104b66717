import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import type { FileReader } from "../../system/FileReader.ts"
import type { AgentHistory } from "../AgentHistory.ts"
import { forEachRecord } from "../records.ts"
import { parser } from "./entries.ts"
import { briefHead, head } from "./head.ts"
import { meter } from "./meter.ts"
import { byCurrency, findRollout, listRollouts, type Rollout, rolloutAt } from "./rollouts.ts"
import { running } from "./running.ts"

const BARE_ITEMS: ReadonlyArray<unknown> = ["message", "reasoning", "function_call", "function_call_output"]

const list: AgentHistory["list"] = (home, { skip }) =>
  Effect.map(listRollouts(home, skip), (rollouts) => {
    const current = new Map<string, Rollout>()
    for (const rollout of rollouts) {
      const rival = current.get(rollout.id)
      if (rival === undefined || byCurrency(rollout, rival) > 0) current.set(rollout.id, rollout)
    }
    return rollouts.map(({ id, path }) => ({
      agent: "codex",
      home,
      path,
      id,
      superseded: current.get(id)?.path !== path,
    }))
  })

/** Only threads that have a name are listed, and the last name counts. */
const threadNames = (home: string): Effect.Effect<ReadonlyMap<unknown, string>, FileError, FileReader> =>
  Effect.gen(function* () {
    const names = new Map<unknown, string>()
    yield* forEachRecord(`${home}/session_index.jsonl`, {}, ({ id, thread_name }) => {
      if (typeof thread_name === "string") names.set(id, thread_name)
    })
    return names
  })

export const codexHistory: AgentHistory = {
  list,
  recognises: (record) =>
    "payload" in record || "record_type" in record || "instructions" in record || BARE_ITEMS.includes(record.type),
  fileAt: (path, ownHome) => {
    const [, home = ownHome] = /^(.*)\/(?:sessions\/\d{4}\/\d\d\/\d\d|archived_sessions)\/[^/]+$/.exec(path) ?? []
    const name = path.slice(path.lastIndexOf("/") + 1)
    return { agent: "codex", home, path, id: rolloutAt(path, name)?.id ?? name.replace(/\.jsonl(\.zst)?$/, "") }
  },
  head,
  briefHead,
  base: ({ home }, id) =>
    Effect.map(
      listRollouts(home, Effect.fail),
      (rollouts) =>
        rollouts
          .filter(({ fileId }) => fileId === id)
          .sort(byCurrency)
          .at(-1)?.path,
    ),
  current: ({ home, id }) => findRollout(home, id),
  parser,
  meter,
  titles: Effect.map(
    Effect.cachedFunction(threadNames),
    (namesIn) =>
      ({ home, id }) =>
        Effect.map(namesIn(home), (names) => names.get(id)),
  ),
  running,
  resumeCommand: (id) => ["codex", "resume", id],
}
