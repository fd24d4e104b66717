import { FileSystem } from "@effect/platform"
import { Effect, Option } from "effect"
import { agentNamed } from "../agents/Agents.ts"
import { listArchives, LOCK_FILE } from "../log/archives.ts"
import { EventLog } from "../log/EventLog.ts"
import { configPath, explainSettings } from "../settings/config.ts"
import { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { type Check, ok, problem, warning } from "./diagnosis.ts"

/** About 10 MB. Damage further back can't affect any worker. */
const CHECKED_EVENTS = 10_000

export const checkConfig: Check = Effect.gen(function* () {
  const { home } = yield* Settings
  const { agents, defaults } = yield* Settings.current
  const [unusable] = yield* Effect.partition(new Set([...Object.keys(agents), defaults.agent_type]), agentNamed)
  const path = yield* configPath
  const exists = (yield* (yield* FileReader).stat(path)) !== undefined
  const folder = yield* Effect.option((yield* FileSystem.FileSystem).stat(home))
  return [
    ok(exists ? `${path} is valid.` : `There is no ${path}, so the defaults hold.`),
    ...unusable.map(({ message }) => problem(message)),
    ...(yield* explainSettings).warnings.map((message) => warning(message)),
    ...(Option.exists(folder, ({ mode }) => (mode & 0o077) !== 0)
      ? [warning(`Other users may look into ${home}. Give it mode 700 with chmod.`)]
      : []),
  ]
})

export const checkLog: Check = Effect.gen(function* () {
  const { home } = yield* Settings
  const { cursor, damagedLines } = yield* (yield* EventLog).read({ limit: CHECKED_EVENTS })
  if (cursor === 0 && damagedLines === 0) return [ok("Nothing is logged yet.")]
  // Fails if the home can't be written, or the lock's native module can't load.
  yield* Effect.scoped((yield* FileLock).tryAcquire(`${home}/${LOCK_FILE}`))
  const size = `Events so far: ${cursor}. Archives: ${(yield* listArchives(home)).length}.`
  return [
    damagedLines === 0 ? ok(size) : warning(`${size} Torn or damaged lines, which readers skip: ${damagedLines}.`),
  ]
})
