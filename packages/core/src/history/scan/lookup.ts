import { type AgentSessionScanError, type FileError, SessionNotFoundError } from "@muster/contracts"
import { Effect } from "effect"
import type { TranscriptFile } from "../../agents/AgentHistory.ts"
import { type Agents, allAgents } from "../../agents/Agents.ts"
import { headOf } from "../../agents/histories.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { type HistoryBase, listTranscripts, makeSkips, newestFirst, type StoredFile, withInfo } from "./inventory.ts"

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/
const SHOWN_MATCHES = 5

/** The first item whose id is `ref`, else the first of those with the only id that starts with it. */
export const pickById = <A>(
  ref: string,
  items: ReadonlyArray<A>,
  idOf: (item: A) => string,
): Effect.Effect<A, SessionNotFoundError> => {
  const matches = ref === "" ? [] : items.filter((item) => idOf(item).startsWith(ref))
  const ids = [...new Set(matches.map(idOf))]
  const found = ids.length === 1 ? matches[0] : matches.find((item) => idOf(item) === ref)
  if (found !== undefined) return Effect.succeed(found)
  const message =
    ids.length === 0
      ? `No session has an id that starts with "${ref}".`
      : `"${ref}" fits ${ids.length} sessions, such as ${ids.slice(0, SHOWN_MATCHES).join(", ")}. Give more of the id.`
  return Effect.fail(new SessionNotFoundError({ ref, message, advice: [{ action: "sessions", to: "list them" }] }))
}

/** A file that was renamed by hand says who it is only inside. */
const withTrueId = (file: TranscriptFile): Effect.Effect<TranscriptFile, never, Agents | FileReader> =>
  headOf(file).pipe(
    Effect.map((head) => ({ ...file, id: head?.id ?? file.id })),
    Effect.orElseSucceed(() => file),
  )

/** The transcript of a session, by id or unique prefix, or of a subagent. */
export const locate = (
  ref: string,
): Effect.Effect<StoredFile, SessionNotFoundError | AgentSessionScanError | FileError, HistoryBase> =>
  Effect.gen(function* () {
    const skips = makeSkips()
    const all = (yield* listTranscripts(skips)).filter(({ superseded }) => !superseded)
    const candidates = all.filter(({ id }) => id.startsWith(ref))
    for (const { name, history } of candidates.length === 0 ? yield* allAgents : []) {
      const own = all.filter((file) => file.agent === name)
      const file = history?.subagent && (yield* history.subagent(ref, own))
      if (file) candidates.push(file)
    }
    const renamed = candidates.length === 0 ? all.filter(({ id }) => !UUID.test(id)) : []
    const stored = yield* withInfo([...candidates, ...(yield* Effect.forEach(renamed, withTrueId))], skips)
    return yield* Effect.mapError(
      pickById(ref, stored.sort(newestFirst), ({ file }) => file.id),
      ({ message }) =>
        new SessionNotFoundError({
          ref,
          message: skips.count > 0 ? `${message} Some of the agents' folders can't be read.` : message,
        }),
    )
  })
