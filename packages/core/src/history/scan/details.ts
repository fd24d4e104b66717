import type { Path } from "@effect/platform"
import { type AgentName, type FileError, type Session, SessionId } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentHistory, Head, LiveState } from "../../agents/AgentHistory.ts"
import { type Agents, allAgents } from "../../agents/Agents.ts"
import { historyOf, readerOf } from "../../agents/histories.ts"
import type { FileReader } from "../../system/FileReader.ts"
import type { ProcessTracker } from "../../system/ProcessTracker.ts"
import { stampOf } from "../../system/stamp.ts"
import { isoTime } from "../../time.ts"
import { forEachRecordOf, openTranscript } from "../conversation/transcript.ts"
import { projectRoot } from "../projectRoot.ts"
import type { Skips, StoredFile } from "./inventory.ts"

export interface FoundSession extends StoredFile {
  readonly head: Head
  readonly activeAt: number
}

/** By path. A title can cost a read of the whole file, so a host that asks again pays only for changed files. */
export type TitleCache = Map<string, { readonly stamp: string; readonly title: string | null }>

const TITLE_LENGTH = 200

const firstPrompt = ({ file, head }: FoundSession): Effect.Effect<string | undefined, FileError, Agents | FileReader> =>
  Effect.gen(function* () {
    const { entries } = (yield* readerOf(file)).parser(file, head)
    let prompt: string | undefined
    yield* forEachRecordOf(yield* openTranscript(file, head), {}, (record) => {
      for (const entry of entries(record)) if (entry.kind === "user") prompt ??= entry.text
      return prompt === undefined
    })
    return prompt
  })

const asTitle = (text: string | undefined): string | null =>
  [
    ...(text ?? "")
      .trimStart()
      .slice(0, TITLE_LENGTH * 4)
      .replace(/\s+/g, " "),
  ]
    .slice(0, TITLE_LENGTH)
    .join("")
    .trim() || null

/** Adds what costs more than a look at the head: each session's title, project and state. */
export const describeSessions = (
  found: ReadonlyArray<FoundSession>,
  cache: TitleCache,
  { skip }: Skips,
): Effect.Effect<Array<Session>, never, Agents | FileReader | Path.Path | ProcessTracker> =>
  Effect.gen(function* () {
    const rootOf = yield* Effect.cachedFunction(projectRoot)
    const titlesOf = new Map<AgentName, Effect.Effect.Success<AgentHistory["titles"]>>()
    const states = new Map<string, LiveState>()
    for (const agent of yield* allAgents) {
      const files = found.map(({ file }) => file).filter((file) => file.agent === agent.name)
      if (files[0] === undefined) continue
      titlesOf.set(agent.name, yield* historyOf(agent).titles)
      for (const home of new Set(files.map((file) => file.home))) {
        const running = historyOf(agent).running(
          home,
          files.filter((file) => file.home === home),
        )
        const known = yield* Effect.catchAll(running, ({ message }) => Effect.as(Effect.logWarning(message), []))
        for (const [id, state] of known) states.set(id, state)
      }
    }

    const titleOf = (session: FoundSession): Effect.Effect<string | null, never, Agents | FileReader> =>
      Effect.gen(function* () {
        const { file, info } = session
        const known = cache.get(file.path)
        if (known?.stamp === stampOf(info)) return known.title
        const given = yield* Effect.catchAll(titlesOf.get(file.agent)?.(file) ?? Effect.succeed(undefined), skip)
        const title = asTitle(given) ?? asTitle(yield* Effect.catchAll(firstPrompt(session), skip))
        cache.set(file.path, { stamp: stampOf(info), title })
        return title
      })

    return yield* Effect.forEach(found, (session) =>
      Effect.gen(function* () {
        const { file, head, activeAt } = session
        return {
          id: SessionId.make(head.id),
          agent: file.agent,
          cwd: head.cwd,
          project: head.cwd === null ? null : yield* rootOf(head.cwd),
          branch: head.branch,
          title: yield* titleOf(session),
          lastActiveAt: isoTime(activeAt),
          transcriptPath: file.path,
          state: states.get(head.id) ?? null,
          ...((head.subagent || file.parent !== undefined) && { subagent: true }),
        }
      }),
    )
  })
