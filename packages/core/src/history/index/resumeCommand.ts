import { Effect } from "effect"
import { quote } from "shell-quote"
import { allAgents } from "../../agents/Agents.ts"
import { historyOf } from "../../agents/histories.ts"
import { FileReader } from "../../system/FileReader.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { projectRoot } from "../projectRoot.ts"
import type { HistoryBase } from "../scan/inventory.ts"
import type { IndexedFile } from "./ledger.ts"

/** `quote` escapes signs that no shell needs escaped, such as `@`. */
const line = (...words: ReadonlyArray<string>): string =>
  words.map((word) => (/^[\w@./-]+$/.test(word) ? word : quote([word]))).join(" ")

/** What goes on with the session of the transcript at `path`: in its folder or, if that is gone, in its project's. */
export const resumeCommand = (
  { agent: name, session, parent, cwd }: IndexedFile,
  path: string,
): Effect.Effect<string | undefined, never, HistoryBase> =>
  Effect.gen(function* () {
    const agent = (yield* allAgents).find((it) => it.name === name)
    if (agent === undefined) return undefined
    const [files, resolve] = [yield* FileReader, yield* makeResolvePath]
    const exists = (folder: string): Effect.Effect<boolean> =>
      Effect.match(files.stat(folder), { onSuccess: (info) => info?.kind === "directory", onFailure: () => false })
    const places =
      cwd === null ? [] : (yield* exists(cwd)) ? [cwd] : yield* Effect.filter([yield* projectRoot(cwd)], exists)
    const { variable, former } = agent.home
    const isInFormer = variable !== undefined && former !== undefined && path.startsWith(`${resolve(former)}/`)
    const resume = line(...historyOf(agent).resumeCommand(parent ?? session))
    return [
      ...places.map((it) => line("cd", it)),
      isInFormer ? `${variable}=${line(resolve(former))} ${resume}` : resume,
    ].join(" && ")
  })
