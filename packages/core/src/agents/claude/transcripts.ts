import { Effect } from "effect"
import { containing } from "../../system/bytes.ts"
import { type DirectoryEntry, FileReader } from "../../system/FileReader.ts"
import { LF, parseLine } from "../../system/lines.ts"
import type { AgentHistory, Head, TranscriptFile } from "../AgentHistory.ts"
import { type JsonObject, object, string } from "../json.ts"
import { forEachRecord, timeOf } from "../records.ts"

/** A session's first `cwd` has always come within 25 KB. The rest is room for bookkeeping that grows. */
const HEAD_BYTES = 4 * 2 ** 20
const hasCwd = containing('"cwd"')
const SUBAGENT_FILE = /(?:\/([^/]+)\/subagents(?:\/.+)?)?\/agent-([^/]+)\.jsonl$/
/** `<session>/subagents/workflows/<run>`, with room to spare. The bound also ends a loop of symlinks. */
const MAX_SUBAGENT_DEPTH = 4

/** A subagent goes by its own id and its session's, since its id alone doesn't say where its file is. */
export const subagentRef = (agentId: string, sessionId: string): string => `${agentId}@${sessionId}`

export const fileAt = (path: string, home: string): TranscriptFile => {
  const [, parent, agentId] = path.includes("/agent-") ? (SUBAGENT_FILE.exec(path) ?? []) : []
  if (agentId === undefined) {
    return { agent: "claude", home, path, id: path.slice(path.lastIndexOf("/") + 1).replace(/\.jsonl$/, "") }
  }
  // Up to 2.0 a subagent's file lay beside its session's, and only its records name that session.
  return { agent: "claude", home, path, id: subagentRef(agentId, parent ?? ""), parent: parent ?? "" }
}

type ListFolder = (folder: string) => Effect.Effect<ReadonlyArray<DirectoryEntry>>

/** The subagents' transcripts in a folder and below it. */
export const subagentPaths = (list: ListFolder, folder: string, depth: number = 0): Effect.Effect<Array<string>> =>
  Effect.gen(function* () {
    const paths: Array<string> = []
    for (const { name, kind } of yield* list(folder)) {
      if (/^agent-.+\.jsonl$/.test(name)) paths.push(`${folder}/${name}`)
      else if (kind !== "file" && depth < MAX_SUBAGENT_DEPTH) {
        paths.push(...(yield* subagentPaths(list, `${folder}/${name}`, depth + 1)))
      }
    }
    return paths
  })

export const list: AgentHistory["list"] = (home, { subagents, skip }) =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const entries: ListFolder = (folder) => Effect.catchAll(files.list(folder), (error) => Effect.as(skip(error), []))
    const found: Array<TranscriptFile> = []
    for (const project of yield* entries(`${home}/projects`)) {
      const folder = `${home}/projects/${project.name}`
      for (const { name, kind } of yield* entries(folder)) {
        if (name.endsWith(".jsonl")) {
          if (subagents || !name.startsWith("agent-")) found.push(fileAt(`${folder}/${name}`, home))
        } else if (subagents && kind !== "file") {
          for (const path of yield* subagentPaths(entries, `${folder}/${name}/subagents`))
            found.push(fileAt(path, home))
        }
      }
    }
    return found
  })

/** In 1.0 a subagent has no file: it goes by the id of the call that started it, within its session's file. */
export const inlineCallId = (file: TranscriptFile): string | undefined =>
  file.parent !== undefined && !SUBAGENT_FILE.test(file.path) ? file.id.split("@")[0] : undefined

export const subagent: AgentHistory["subagent"] = (ref, sessions) =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const [, agentId, parent] = /^([\w-]+)@([\w-]+)$/.exec(ref) ?? []
    if (agentId === undefined) return undefined
    const session = sessions.find(({ id }) => id === parent)
    if (session !== undefined && agentId.startsWith("toolu_")) return { ...session, id: ref, parent }
    const folders = new Set((session ? [session] : sessions).map(({ path }) => path.slice(0, path.lastIndexOf("/"))))
    const entries: ListFolder = (folder) => Effect.orElseSucceed(files.list(folder), () => [])
    for (const folder of folders) {
      const nested = yield* subagentPaths(entries, `${folder}/${parent}/subagents`)
      const path = nested.find((it) => it.endsWith(`/agent-${agentId}.jsonl`)) ?? `${folder}/agent-${agentId}.jsonl`
      if (yield* files.stat(path))
        return { agent: "claude", home: (session ?? sessions[0])?.home ?? "", path, id: ref, parent }
    }
    return undefined
  })

/** The folder's name can't be decoded, so the directory is the first `cwd`, which is seldom on line 1. */
const headFrom = (file: TranscriptFile, record: JsonObject, began?: number): Head | undefined => {
  const cwd = string(record.cwd)
  if (!cwd) return undefined
  const parent = file.parent === "" ? string(record.sessionId) : file.parent
  const id = file.parent === "" ? file.id + (parent ?? "") : file.id
  return { id, cwd, branch: string(record.gitBranch) || null, subagent: file.parent !== undefined, parent, began }
}

export const headFinder = (file: TranscriptFile): ((record: JsonObject) => Head | undefined) => {
  let began: number | undefined
  return (record) => headFrom(file, record, (began ??= timeOf(record)))
}

export const head: AgentHistory["head"] = (file) =>
  Effect.suspend(() => {
    const find = headFinder(file)
    let found: Head | undefined
    const search = forEachRecord(file.path, { to: HEAD_BYTES }, (record) => (found = find(record)) === undefined)
    return Effect.map(search, () => found)
  })

export const briefHead: AgentHistory["briefHead"] = (file, start) => {
  for (let from = 0, end = start.indexOf(LF); end !== -1; from = end + 1, end = start.indexOf(LF, from)) {
    const line = start.subarray(from, end)
    const found = hasCwd(line) ? headFrom(file, object(parseLine(line))) : undefined
    if (found !== undefined) return found
  }
  return undefined
}
